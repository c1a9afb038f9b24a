"""Jobs and their gates, in one form for every CI service."""
