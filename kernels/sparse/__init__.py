"""The packed sparse pool and the prefill backend that reads it."""
