"""Facts per file, name resolution, reachability and chains."""
