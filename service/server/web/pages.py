"""The dashboard's pages."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import jinja2
from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from ....core.text import minutes, plural
from ...escapes.postmortem.report import ESCAPE_NAMES
from ...escapes.wording import clip, span, utc
from ...render.plan import headline, saving, waiting
from ..storage.database import holds
from ..storage.inbox import Inbox
from ..storage.runs import moment
from ..storage.upkeep import living_workers
from . import charts, markup
from .api import description
from .chains import trees
from .parameters import Number, Offset, Repository, Search, TestPath
from .views import Served

PAGE, PREVIEW, DRAWN = 100, 6, 24

router = APIRouter()
_ONE = "/r/{owner}/{name}"
_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=markup.shown,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS = (markup.sentence, markup.web_link, markup.postmortem_html, markup.ago, moment, utc, span, clip)
_templates.filters |= {f.__name__: f for f in (*_FILTERS, minutes, plural, headline, saving, waiting)}
_templates.globals |= {"ESCAPE_NAMES": ESCAPE_NAMES, "PAGE": PAGE, "geometry": charts, "timedelta": timedelta}


def _page(request: Request, template: str, repository: Served | None = None, **values: Any) -> HTMLResponse:
    settings = request.app.state.settings
    name = repository.name if repository else settings.repositories[0]
    frame = {"repository": name, "repositories": settings.repositories, "demo": settings.demo, "home": f"/r/{name}"}
    return HTMLResponse(_templates.get_template(f"{template}.html").render(**frame, now=datetime.now(UTC), **values))


def refusal(status: int, message: str, headers: Mapping[str, str] | None) -> HTMLResponse:
    """Anyone may be shown this, so it names no repository."""
    page = _templates.get_template("refusal.html").render(status=status, message=message, repository="", demo=False)
    return HTMLResponse(page, status, headers)


@router.get("/")
def start(request: Request) -> RedirectResponse:
    return RedirectResponse(f"/r/{request.app.state.settings.repositories[0]}")


@router.get(_ONE)
def overview(request: Request, repository: Repository) -> HTMLResponse:
    trends = repository.trends()
    return _page(
        request,
        "overview",
        repository,
        summary=repository.summary(),
        sick=repository.runs.sick_runners(),
        gpu=charts.gpu_chart(trends),
        escapes=charts.escapes_chart(trends),
        pulls=repository.plans.summaries(PREVIEW),
        incidents=repository.incidents.latest(PAGE),
        flaky=repository.runs.flaky_count(),
    )


@router.get(f"{_ONE}/pulls")
def pulls(request: Request, repository: Repository, offset: Offset = 0, q: Search = "") -> HTMLResponse:
    found = repository.plans.summaries(PAGE + 1, offset, search=q)
    return _page(request, "pulls", repository, pulls=found, offset=offset, q=q)


@router.get(f"{_ONE}/pulls/{{number}}")
def pull(request: Request, repository: Repository, number: Number, offset: Offset = 0, q: Search = "") -> HTMLResponse:
    hit = [incident for incident in repository.incidents.latest(PAGE) if number in incident.pulls]
    if not repository.plans.summaries(1, number=number):
        url, runs = request.app.state.settings.github_url, repository.runs.triaged(number, None)
        url = url and f"{url}/{repository.name}/pull/{number}"
        return _page(request, "unplanned", repository, number=number, url=url, runs=runs, incidents=hit)
    view = repository.pull(number)
    tests = [test for test in view.plan.tests if holds(q, test.path, test.status, test.reason)][offset:]
    drawn = dict([(test.path, view.chains[test.path]) for test in tests if test.path in view.chains][:DRAWN])
    shown = {"tests": tests, "drawn": len(drawn), "trees": trees(drawn), "incidents": hit}
    return _page(request, "pull", repository, view=view, offset=offset, q=q, **shown)


@router.get(f"{_ONE}/incidents")
def incidents(request: Request, repository: Repository, offset: Offset = 0, q: Search = "") -> HTMLResponse:
    found = repository.incidents.latest(PAGE + 1, offset, q)
    return _page(request, "incidents", repository, incidents=found, offset=offset, q=q)


@router.get(f"{_ONE}/incidents/{{number}}")
def incident(request: Request, repository: Repository, number: Number) -> HTMLResponse:
    return _page(request, "incident", repository, incident=repository.incident(number))


@router.get(f"{_ONE}/flaky")
def flaky(request: Request, repository: Repository, offset: Offset = 0, q: Search = "") -> HTMLResponse:
    found, recorded = repository.runs.flaky(PAGE + 1, offset, q), repository.runs.count()
    return _page(request, "flaky", repository, flaky=found, recorded=recorded, offset=offset, q=q)


@router.get(f"{_ONE}/results")
def results(
    request: Request, repository: Repository, test: TestPath, offset: Offset = 0, q: Search = ""
) -> HTMLResponse:
    found = repository.runs.results_of(test, PAGE + 1, offset, q)
    return _page(request, "results", repository, test=test, results=found, offset=offset, q=q)


@router.get("/deliveries")
def deliveries(request: Request, offset: Offset = 0, q: Search = "") -> HTMLResponse:
    database = request.app.state.database
    inbox, workers = Inbox(database), len(living_workers(database))
    found = inbox.latest(None, PAGE + 1, offset, q)
    return _page(request, "deliveries", counts=inbox.counts(), workers=workers, deliveries=found, offset=offset, q=q)


@router.get("/api")
def api(request: Request) -> HTMLResponse:
    return _page(request, "api", paths=description(request.app)["paths"])
