"""The inbox, the history and the workers."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

TEXT, INT, BIG, REAL, BYTES = sa.Text, sa.Integer, sa.BigInteger, sa.Double, sa.LargeBinary


def _table(name: str, key: dict[str, type], optional: tuple[str, ...] = (), /, **fields: type) -> None:
    op.create_table(
        name,
        *(sa.Column(column, kind, primary_key=True, autoincrement=False) for column, kind in key.items()),
        *(sa.Column(column, kind, nullable=column in optional) for column, kind in fields.items()),
    )


def upgrade() -> None:
    pull, run = {"repository": TEXT, "pull": BIG}, {"repository": TEXT, "run": BIG, "attempt": INT}
    _table("repositories", {"repository": TEXT}, caught_up=REAL)
    _table("workers", {"id": TEXT}, seen=REAL)
    _table("held_locks", {"key": BIG}, time=REAL)
    progress = {"state": TEXT, "attempt": INT, "faults": INT, "due": REAL, "note": TEXT}
    _table("deliveries", {"id": TEXT}, repository=TEXT, event=TEXT, time=REAL, **progress, document=BYTES)
    _table("pulls", pull, title=TEXT, author=TEXT, state=TEXT, url=TEXT, head=TEXT, time=REAL)
    totals = {"running": INT, "known": INT, "errors": INT, "gpu_seconds": REAL, "full_gpu_seconds": REAL}
    _table("plans", pull | {"head": TEXT}, inputs=TEXT, time=REAL, **totals, document=BYTES)
    about = {"head": TEXT, "pull": BIG, "time": REAL, "troubled": sa.Boolean}
    _table("runs", run, ("pull", "triage"), **about, triage=BYTES, document=BYTES)
    result = {"test": TEXT, "job": TEXT, "outcome": TEXT, "seconds": REAL, "url": TEXT, "time": REAL}
    _table("results", run | {"position": INT}, ("seconds",), **result)
    _table("flakes", run | {"test": TEXT}, evidence=TEXT, url=TEXT, time=REAL)
    _table(
        "incidents", {"repository": TEXT, "issue": BIG}, ("postmortem",), time=REAL, document=BYTES, postmortem=BYTES
    )
    op.create_index("deliveries_by_state", "deliveries", ["state", "due"])
    op.create_index("deliveries_by_event", "deliveries", ["repository", "event", "time"])
    op.create_index("runs_by_head", "runs", ["repository", "head"])
    op.create_index("runs_by_time", "runs", ["repository", "time"])
    op.create_index("results_by_test", "results", ["repository", "test", "time"])
