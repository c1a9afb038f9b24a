"""Runs test files as their suite prescribes, and judges what happened."""
