"""The JSON API. It only reads. Its OpenAPI description takes its shapes from the records that it returns."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import StreamingResponse

from ...escapes.triage.sick_runners import SickRunner
from ...runs.records import RunRecords
from ..storage.inbox import Delivery, Inbox, State
from ..storage.incidents import IncidentView
from ..storage.plans import PullSummary
from ..storage.runs import RECENT_DAYS, FlakyTest, Result
from ..storage.upkeep import HISTORY_DAYS
from .parameters import Limit, Number, Offset, Repository, Search, TestPath
from .views import PullView, Summary, Trends

router = APIRouter(prefix="/api/v1")
_ONE = "/repositories/{owner}/{name}"
_shapes: dict[str, type] = {}  # by path


def _get(path: str, key: str) -> Callable[[Callable[..., Any]], object]:
    """Serve a function's result as `{"schema": 1, key: result}`."""

    def register(function: Callable[..., Any]) -> object:
        fields = [("schema", int), (key, get_type_hints(function)["return"])]
        shape = _shapes[router.prefix + path] = msgspec.defstruct(f"{key.capitalize()}Reply", fields)

        @wraps(function)
        def answer(**parameters: Any) -> Response:
            return Response(msgspec.json.encode(shape(1, function(**parameters))), media_type="application/json")

        return router.get(path, response_model=None)(answer)

    return register


@_get("/repositories", "repositories")
def repositories(request: Request) -> list[str]:
    """The repositories that are served."""
    return list(request.app.state.settings.repositories)


@_get(f"{_ONE}/pulls", "pulls")
def pulls(repository: Repository, limit: Limit = 100, offset: Offset = 0, q: Search = "") -> list[PullSummary]:
    """Pull requests, the latest to be planned first."""
    return repository.plans.summaries(limit, offset, search=q)


@_get(f"{_ONE}/pulls/{{number}}", "pull")
def pull(repository: Repository, number: Number) -> PullView:
    """A pull request's plan, its findings and chains, and the triage of its failed runs."""
    return repository.pull(number)


@_get(f"{_ONE}/incidents", "incidents")
def incidents(repository: Repository, limit: Limit = 100, offset: Offset = 0, q: Search = "") -> list[IncidentView]:
    """Breaks of the default branch, the latest first."""
    return repository.incidents.latest(limit, offset, q)


@_get(f"{_ONE}/incidents/{{number}}", "incident")
def incident(repository: Repository, number: Number) -> IncidentView:
    """One incident, by the number of its issue, with its timeline and postmortem."""
    return repository.incident(number)


@_get(f"{_ONE}/flaky", "flaky")
def flaky(repository: Repository, limit: Limit = 100, offset: Offset = 0, q: Search = "") -> list[FlakyTest]:
    """Tests that passed on a retry, or failed and passed on the same code, in the last 30 days; the dearest first."""
    return repository.runs.flaky(limit, offset, q)


@_get(f"{_ONE}/results", "results")
def results(
    repository: Repository, test: TestPath, limit: Limit = 100, offset: Offset = 0, q: Search = ""
) -> list[Result]:
    """One test file's results, the latest first."""
    return repository.runs.results_of(test, limit, offset, q)


@_get(f"{_ONE}/runners", "runners")
def runners(repository: Repository) -> list[SickRunner]:
    """The runners that have failed unrelated jobs far more often than the others, in the last day."""
    return repository.runs.sick_runners()


@_get(f"{_ONE}/summary", "summary")
def summary(repository: Repository) -> Summary:
    """GPU hours saved, misses, the time to repair and the dearest flaky tests."""
    return repository.summary()


@_get(f"{_ONE}/trends", "trends")
def trends(repository: Repository) -> Trends:
    """Estimated GPU seconds by day, and escapes by week."""
    return repository.trends()


@router.get(f"{_ONE}/history")
def history(
    request: Request, repository: Repository, days: Annotated[int, Query(ge=1, le=HISTORY_DAYS)] = RECENT_DAYS
) -> Response:
    """The run records, as the file that `select --history`, `triage --runs` and the Action read."""
    url = request.app.state.settings.github_url
    records = repository.runs.export(url and f"{url}/{repository.name}", days)
    saved = {"Content-Disposition": 'attachment; filename="history.json"'}
    return StreamingResponse(records, headers=saved, media_type="application/json")


_shapes[f"{router.prefix}{_ONE}/history"] = RunRecords


@_get("/deliveries", "deliveries")
def deliveries(
    request: Request, state: State | None = None, limit: Limit = 100, offset: Offset = 0, q: Search = ""
) -> list[Delivery]:
    """Stored deliveries, the latest first, with what was done or what went wrong."""
    return Inbox(request.app.state.database).latest(state, limit, offset, q)


@router.get("/openapi.json")
def openapi(request: Request) -> dict[str, Any]:
    """This API in OpenAPI, with the shape of every reply."""
    return description(request.app)


def description(app: FastAPI) -> dict[str, Any]:
    document = app.openapi()
    replies, shared = msgspec.json.schema_components(_shapes.values(), ref_template="#/components/schemas/{name}")
    document["components"]["schemas"] |= shared
    for path, reply in zip(_shapes, replies, strict=True):
        document["paths"][path]["get"]["responses"]["200"]["content"] = {"application/json": {"schema": reply}}
    return document
