"""Which jobs and tests a change runs under today's CI files."""
