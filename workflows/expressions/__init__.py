"""GitHub's `${{ }}` expressions, evaluated with values that may be unknown."""
