"""Path filters and their patterns."""
