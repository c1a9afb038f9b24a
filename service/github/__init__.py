"""GitHub: its records, a client whose writes are safe to repeat, and run records read from its logs."""
