"""The audit: CI's gates held against the dependency graph and the registry."""
