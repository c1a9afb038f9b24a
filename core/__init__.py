"""Git snapshots and diffs, configuration, the cache, findings and errors."""
