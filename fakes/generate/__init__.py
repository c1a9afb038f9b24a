"""Fakes written out as modules that stand alone."""
