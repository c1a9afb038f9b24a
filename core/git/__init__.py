"""Repositories and snapshots."""
