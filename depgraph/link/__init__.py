"""Joins the facts of all files into one graph, and solves it."""
