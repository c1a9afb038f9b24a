"""Whose fault each failure of a run is."""
