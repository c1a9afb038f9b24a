"""The tables as they are now. Times are seconds since the epoch; a `document` is JSON, kept as bytes."""

import sqlalchemy as sa

metadata = sa.MetaData()


def _key(name: str, kind: type[sa.types.TypeEngine] = sa.Text) -> sa.Column:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _field(name: str, kind: type[sa.types.TypeEngine] = sa.Text, *, nullable: bool = False) -> sa.Column:
    return sa.Column(name, kind, nullable=nullable)


def _run_key() -> list[sa.Column]:
    return [_key("repository"), _key("run", sa.BigInteger), _key("attempt", sa.Integer)]


repositories = sa.Table(
    "repositories",
    metadata,
    _key("repository"),
    _field("caught_up", sa.Double),
    sa.Column("first_start", sa.Double, nullable=False, server_default="0"),
)

workers = sa.Table("workers", metadata, _key("id"), _field("seen", sa.Double))

# A row whose lock is free was left by a holder that did not finish.
held_locks = sa.Table("held_locks", metadata, _key("key", sa.BigInteger), _field("time", sa.Double))

deliveries = sa.Table(
    "deliveries",
    metadata,
    _key("id"),
    _field("repository"),
    _field("event"),
    _field("document", sa.LargeBinary),
    _field("time", sa.Double),
    _field("state"),
    _field("attempt", sa.Integer),
    _field("faults", sa.Integer),
    _field("due", sa.Double),
    _field("note"),
    sa.Index("deliveries_by_state", "state", "due"),
    sa.Index("deliveries_by_event", "repository", "event", "time"),
)

pulls = sa.Table(
    "pulls",
    metadata,
    _key("repository"),
    _key("pull", sa.BigInteger),
    _field("title"),
    _field("author"),
    _field("state"),
    _field("url"),
    _field("head"),
    _field("time", sa.Double),
)

plans = sa.Table(
    "plans",
    metadata,
    _key("repository"),
    _key("pull", sa.BigInteger),
    _key("head"),
    _field("inputs"),
    _field("time", sa.Double),
    _field("running", sa.Integer),
    _field("known", sa.Integer),
    _field("errors", sa.Integer),
    _field("gpu_seconds", sa.Double),
    _field("full_gpu_seconds", sa.Double),
    _field("document", sa.LargeBinary),
)

costs = sa.Table(
    "costs",
    metadata,
    _key("repository"),
    _key("pull", sa.BigInteger),
    _key("head"),
    _field("time", sa.Double),
    _field("gpu_seconds", sa.Double),
    _field("full_gpu_seconds", sa.Double),
)

runs = sa.Table(
    "runs",
    metadata,
    *_run_key(),
    _field("head"),
    _field("pull", sa.BigInteger, nullable=True),
    _field("time", sa.Double),
    _field("troubled", sa.Boolean),
    _field("document", sa.LargeBinary),
    _field("triage", sa.LargeBinary, nullable=True),
    sa.Index("runs_by_head", "repository", "head"),
    sa.Index("runs_by_time", "repository", "time"),
)

results = sa.Table(
    "results",
    metadata,
    *_run_key(),
    _key("position", sa.Integer),
    _field("test"),
    _field("job"),
    _field("outcome"),
    _field("seconds", sa.Double, nullable=True),
    _field("url"),
    _field("time", sa.Double),
    sa.Index("results_by_test", "repository", "test", "time"),
)

flakes = sa.Table(
    "flakes",
    metadata,
    *_run_key(),
    _key("test"),
    _field("evidence"),
    _field("url"),
    _field("time", sa.Double),
    _field("wasted", sa.Double, nullable=True),
)

incidents = sa.Table(
    "incidents",
    metadata,
    _key("repository"),
    _key("issue", sa.BigInteger),
    _field("time", sa.Double),
    _field("document", sa.LargeBinary),
    _field("postmortem", sa.LargeBinary, nullable=True),
)
