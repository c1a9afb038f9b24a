"""The cost of each head's plan, apart from the plan, which may be made again; and the cost of each flake."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    key = {"repository": sa.Text, "pull": sa.BigInteger, "head": sa.Text}
    figures = ("time", "gpu_seconds", "full_gpu_seconds")
    op.create_table(
        "costs",
        *(sa.Column(name, kind, primary_key=True, autoincrement=False) for name, kind in key.items()),
        *(sa.Column(name, sa.Double, nullable=False) for name in figures),
    )
    columns = ", ".join([*key, *figures])
    op.execute(f"INSERT INTO costs ({columns}) SELECT {columns} FROM plans")
    op.add_column("flakes", sa.Column("wasted", sa.Double, nullable=True))
