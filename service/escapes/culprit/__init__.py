"""Which commit broke a test."""
