"""Which files are tests, and which suites they belong to."""
