"""GitHub Actions: which jobs and steps an event runs."""
