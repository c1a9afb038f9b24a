"""What recent commits cost under today's workflows, and what they would have cost under selection."""
