"""The DBOS workflow that works off one attempt at one delivery, a checkpointed step for each stage."""

import time
from collections.abc import Callable

import msgspec
from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

from ...github.records import Event
from ..events import Stage, stages_for
from ..logs import log, redactor
from ..settings import Settings
from ..storage.database import Database
from ..storage.inbox import Delivery, Inbox
from .credentials import Credentials
from .isolation import Isolation, StageResult, outcome_of

# DBOS resumes only workflows of its own version, by default a hash of their source, which an upgrade changes.
VERSION = "1"
_ALERT_FOR = 0.5  # seconds
_UNFINISHED = ["ENQUEUED", "PENDING"]


class Workflows:
    """One for a process, as DBOS is."""

    def __init__(self, settings: Settings, database: Database, worker: str) -> None:
        self._settings, self._inbox = settings, Inbox(database)
        self._credentials, self.isolation = Credentials(settings), Isolation(settings)
        self._stirred = 0.0
        DBOS(
            config={
                "name": "suitegate",
                "system_database_url": database.queue_url,
                "db_engine_kwargs": database.queue_options,
                "application_version": VERSION,
                "executor_id": worker,
                "serializer": DBOSPortableJSONSerializer(),  # not pickle
                "sys_db_pool_size": 2 * settings.jobs + 6,
                "log_level": "WARNING",
            }
        )
        self._workflow = self._define()
        with database.lock("migrations"):
            DBOS.launch()
        # Commands have a queue of their own, so that a person never waits behind a backlog of logs.
        self._events, self._commands = (
            DBOS.register_queue(name, worker_concurrency=jobs)
            for name, jobs in (("events", settings.jobs), ("commands", max(1, settings.jobs // 2)))
        )

    def _define(self) -> Callable[[str, int], None]:
        stages = DBOS.step(name="stages")(lambda key, attempt: self._stages(key, attempt))
        work = DBOS.step(name="stage")(lambda key, stage: self._work(key, stage))
        settle = DBOS.step(name="settle")(lambda key, attempt, outcomes: self._settle(key, attempt, outcomes))

        @DBOS.workflow(name="delivery")
        def delivery(key: str, attempt: int) -> None:
            outcomes = []  # a resumed step gives a plain list, hence each `StageResult(*…)`
            for stage in stages(key, attempt):
                outcomes.append(StageResult(*work(key, stage)))
                if stage == "plan" and outcomes[-1].kind == "died":
                    outcomes[-1] = StageResult(*work(key, "plan everything"))
                if outcomes[-1].kind in ("unavailable", "unauthorized"):
                    break
            settle(key, attempt, outcomes)
            self._stirred = time.monotonic()

        return delivery

    def start(self, *due: Delivery) -> None:
        """Safe to repeat, here or in another worker: DBOS keeps one workflow of an id."""
        for delivery in due:
            queue = self._commands if delivery.event == "issue_comment" else self._events
            with SetWorkflowID(_workflow_id(delivery)):
                queue.enqueue(self._workflow, delivery.id, delivery.attempt)
            self._stirred = time.monotonic()
        self._inbox.handed_over(*due)

    def wake_queues(self) -> None:
        """DBOS looks at a queue once a second: too seldom just after a workflow has come or gone."""
        if time.monotonic() - self._stirred < _ALERT_FOR:
            for queue in (self._events, self._commands):
                DBOS.wake_queue(queue.name)

    def busy_workers(self) -> set[str]:
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {workflow.executor_id for workflow in running if workflow.executor_id}

    def take_over(self, worker: str) -> None:
        DBOS.recover_workflows([worker])

    def put_back_stranded(self) -> None:
        """For a workflow that ended without settling its delivery, as when the database was away."""
        working = self._inbox.latest("working", None)
        alive = {w.workflow_id for w in DBOS.list_workflows(status=_UNFINISHED, load_input=False, load_output=False)}
        for delivery in working:
            if _workflow_id(delivery) not in alive:
                self._inbox.put_back(delivery, "Its workflow ended early.", fault=True, pause=self._settings.pause)

    def forget_ended(self, before: str) -> None:
        while ended := DBOS.list_workflows(completed_before=before, limit=500, load_input=False, load_output=False):
            DBOS.delete_workflows([workflow.workflow_id for workflow in ended])

    def run_stage(self, stage: Stage, repository: str, name: str = "", document: bytes = b"{}") -> StageResult:
        try:
            outcome = self.isolation.run(stage, repository, self._credentials.token(repository), name, document)
        except Exception as error:
            outcome = outcome_of(error)
        if outcome.kind == "unauthorized":
            self._credentials.forget(repository)
        note = redactor(self._settings)(outcome.note)
        if note:
            (log.info if outcome.kind == "done" else log.warning)("%s, %s: %s", repository, stage, note)
        return StageResult(outcome.kind, note)

    def _stages(self, key: str, attempt: int) -> list[Stage]:
        delivery = self._inbox.get(key)
        if delivery is None or delivery.attempt != attempt:
            return []
        return stages_for(delivery.event, msgspec.json.decode(self._inbox.document(key), type=Event))

    def _work(self, key: str, stage: Stage) -> StageResult:
        delivery = self._inbox.get(key)
        assert delivery
        return self.run_stage(stage, delivery.repository, delivery.event, self._inbox.document(key))

    def _settle(self, key: str, attempt: int, outcomes: list[StageResult]) -> None:
        delivery = self._inbox.get(key)
        if delivery is None or delivery.attempt != attempt:
            return
        troubles = [outcome for outcome in outcomes if outcome.kind != "done"]
        note = " ".join(outcome.note for outcome in troubles or outcomes if outcome.note)
        if troubles:
            fault = all(outcome.kind in ("fault", "died") for outcome in troubles)
            self._inbox.put_back(delivery, note, fault=fault, pause=self._settings.pause)
        else:
            self._inbox.finish(delivery, note)


def _workflow_id(delivery: Delivery) -> str:
    return f"{delivery.id}/{delivery.attempt}"
