import time
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
import sqlalchemy as sa
from ci_logs import run, shard

from suitegate.service.runs.records import RunRecords
from suitegate.service.server.settings import Settings
from suitegate.service.server.storage import runs as stored_runs
from suitegate.service.server.storage import schema, upkeep
from suitegate.service.server.storage.inbox import MAX_FAULTS, PATIENCE, Arrival, Inbox
from suitegate.service.server.storage.migrating import open_database
from suitegate.service.server.storage.runs import Runs
from suitegate.service.server.web.intake import Intake

A, B = "tests/test_a.py", "tests/test_b.py"
NOW = datetime.now(UTC)


@pytest.fixture
def database(tmp_path, database_url):
    opened = open_database(Settings(repositories=(), data=str(tmp_path), database_url=database_url))
    yield opened
    opened.engine.dispose()


def recorded(number, failing=None, commit="c1", days=0, **fields):
    started = NOW - timedelta(days=days) + timedelta(seconds=number % 100 * 9 + fields.get("attempt", 1))
    record = run(number, shard([A, B], failing), commit, started=started, **fields)
    for job in record.jobs:
        for failure in job.log.failures:
            failure.path = failing
        job.log.passed, job.log.never_ran = {None: ([A, B], []), A: ([], [B]), B: ([A], [])}[failing]
    return record


def test_faults_end_in_failure_and_a_redelivery_starts_again(database):
    inbox = Inbox(database)
    assert inbox.add("d", "acme/shop", "push", b"{}") and not inbox.add("d", "acme/shop", "push", b"{}")
    for _ in range(MAX_FAULTS):
        (delivery,) = inbox.due(("acme/shop",), 9)
        inbox.put_back(delivery, "broke", fault=True, pause=0)
    assert (inbox.get("d").state, inbox.due(("acme/shop",), 9)) == ("failed", [])
    assert inbox.add("d", "acme/shop", "push", b"{}")
    assert [(d.attempt, d.faults) for d in inbox.due(("acme/shop",), 9)] == [(MAX_FAULTS + 1, 0)]


def test_an_outage_is_waited_out_for_days(database):
    inbox = Inbox(database)
    inbox.add("d", "acme/shop", "push", b"{}")
    for _ in range(3 * MAX_FAULTS):
        inbox.put_back(inbox.get("d"), "away", fault=False, pause=1)
    assert inbox.get("d").state == "waiting" and not inbox.due(("acme/shop",), 9)
    database.write(schema.deliveries.update().values(time=time.time() - PATIENCE - 1))
    inbox.put_back(inbox.get("d"), "away", fault=False, pause=1)
    assert inbox.get("d").state == "failed"


def test_a_late_word_about_an_attempt_changes_nothing(database):
    inbox = Inbox(database)
    inbox.add("d", "acme/shop", "push", b"{}")
    first = inbox.get("d")
    inbox.put_back(first, "away", fault=False, pause=0)
    inbox.handed_over(first)
    assert (inbox.get("d").state, inbox.get("d").attempt) == ("waiting", 2)
    second = inbox.get("d")
    inbox.finish(second, "did it")
    inbox.handed_over(second)
    assert inbox.get("d").state == "done"


@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_and_a_pass_of_the_same_code_are_a_flake_in_either_order(database, order):
    runs, pull = Runs(database, "acme/shop"), {"pr": 4, "base": "m"}
    for record in [recorded(1, A, **pull), recorded(1, attempt=2, **pull)][::order] * 2:
        runs.add(record)
    runs.add(recorded(2, B, "c2", **pull))
    (flaky,) = runs.flaky(9)
    assert (flaky.test, flaky.flakes, flaky.results, flaky.outcomes) == (A, 1, 3, ["failed", "passed", "passed"])
    assert [result.outcome for result in runs.results_of(B, 9)] == ["failed", "passed", "never ran"]
    assert Runs(database, "acme/other").flaky(9) == []


def test_a_busy_day_does_not_crowd_out_what_explains_a_failure(database, monkeypatch):
    monkeypatch.setattr(stored_runs, "MAX_LATEST", 1)
    runs = Runs(database, "acme/shop")
    for record in (recorded(1, commit="m"), recorded(2, A, pr=1), recorded(3, pr=1)):
        runs.add(record)
    for number in (4, 5, 6):
        runs.add(recorded(number, commit=f"c{number}", pr=number))
    assert {record.id for record in runs.telling()} == {1, 2, 3, 6}


def test_odd_names_are_stored(database):
    runs, record, odd = Runs(database, "acme/shop"), recorded(2**40, name="gpu\0'); --"), "\0'%é" * 3000
    record.jobs[0].log.passed = record.jobs[0].log.passed_on_retry = [odd]
    runs.add(record)
    assert runs.get(2**40, 1) == record and len(runs.results_of(odd, 9)) == len(runs.flaky(9)) == 1


def test_an_export_keeps_the_newest_that_fit(database, monkeypatch):
    runs, records = Runs(database, "acme/shop"), [recorded(number) for number in (3, 2, 1)]
    for record in [*records, recorded(4, days=9)]:
        runs.add(record)
    assert msgspec.json.decode(b"".join(runs.export("u", 7)), type=RunRecords) == RunRecords(url="u", runs=records)
    monkeypatch.setattr(stored_runs, "MAX_BYTES", 4096 + len(msgspec.json.encode(records[:2])))
    assert msgspec.json.decode(b"".join(runs.export("u", 7)), type=RunRecords).runs == records[:2]


def test_pruning_keeps_what_is_recent_or_unfinished(database):
    inbox, runs = Inbox(database), Runs(database, "acme/shop")
    for key in ("ended", "unfinished"):
        inbox.add(key, "acme/shop", "push", b"{}")
    inbox.finish(inbox.get("ended"), "")
    database.write(schema.deliveries.update().values(time=0))
    runs.add(recorded(1, days=upkeep.HISTORY_DAYS + 1))
    runs.add(recorded(2))
    upkeep.prune(database)
    assert [delivery.id for delivery in inbox.latest(None, None)] == ["unfinished"]
    assert (runs.get(1, 1), [result.run for result in runs.results_of(A, 9)]) == (None, [2])


def test_deliveries_that_arrive_during_a_commit_share_the_next(database):
    intake, commits, later = Intake(database), [], []

    @sa.event.listens_for(database.engine, "commit")
    def arrive(_):
        if not commits:
            later.extend(intake.store(Arrival(key, "acme/shop", "push", b"{}")) for key in "cbca")
        commits.append(1)

    assert intake.store(Arrival("a", "acme/shop", "push", b"{}")).result()
    assert [future.result() for future in later] == [True, True, False, False]
    assert len(commits) == 2
    inbox = Inbox(database)
    inbox.handed_over(inbox.get("a"), inbox.get("c"))
    assert [delivery.id for delivery in inbox.due(("acme/shop",), 9)] == ["b"]


def test_a_failed_commit_is_no_answer(database):
    schema.deliveries.drop(database.engine)
    with pytest.raises(sa.exc.DBAPIError):
        Intake(database).store(Arrival("a", "acme/shop", "push", b"{}")).result()


def test_a_sick_runner_and_a_flakes_cost_are_in_the_database_and_in_its_export(database, repo, tmp_path):
    runs = Runs(database, "acme/shop")
    for number in range(1, 25):
        record = recorded(number, commit=f"c{number}", days=0.5, pr=number, base="m")
        job, is_sick = record.jobs[0], number <= 4
        job.runner, job.log.seconds = "sick" if is_sick else f"well {number % 3}", {A: 60, B: 120}
        job.log.passed_on_retry = [B] * (number == 9)
        job.conclusion, job.log = ("failure", None) if is_sick else ("success", job.log)
        runs.add(record)
    assert [(one.name, one.failed, one.others_jobs) for one in runs.sick_runners()] == [("sick", 4, 20)]
    assert [(one.test, one.wasted_seconds) for one in runs.flaky(9)] == [(B, 120)]
    (tmp_path / "runs.json").write_bytes(b"".join(runs.export("", 7)))
    said = repo.cli("triage", "--runs", tmp_path / "runs.json").stdout
    assert "1 of 20 results, which cost 2.0 runner minutes" in said and "`sick` failed 4 of 4 jobs" in said
