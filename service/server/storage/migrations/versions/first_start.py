"""When the service first looked at each repository. It is not known for those that it served before."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("repositories", sa.Column("first_start", sa.Double, nullable=False, server_default="0"))
