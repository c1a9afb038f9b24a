"""The test registry, selection, ranking, shards, the runner and the recorder."""
