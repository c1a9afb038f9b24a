"""The GitHub Actions step: the plan, a shard, and the merge verdict."""
