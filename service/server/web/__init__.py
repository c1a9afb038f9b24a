"""The HTTP side. It reads the database and adds to the inbox; it analyses nothing."""
