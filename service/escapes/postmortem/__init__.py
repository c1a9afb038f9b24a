"""How a break got past CI, what it cost, and what would have stopped it."""
