"""Escape analysis, reports, GitHub and the front doors."""
