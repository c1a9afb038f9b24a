"""Breaks on the default branch, from the first sign to the passing test."""
