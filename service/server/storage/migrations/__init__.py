"""Alembic migrations. They run when the service starts."""
