"""Fakes built while a test runs."""
