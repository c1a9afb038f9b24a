"""What one file says on its own, as typed records."""
