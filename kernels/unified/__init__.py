"""The page-major pool: two kinds of cache in one buffer."""
