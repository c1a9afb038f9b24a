"""From affected tests to a plan: statuses, budgets and shards."""
