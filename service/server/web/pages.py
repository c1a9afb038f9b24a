"""The dashboard's pages."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from ....core.text import minutes, plural
from ...escapes.postmortem.report import ESCAPE_NAMES
from ...escapes.wording import clip, span, utc
from ...render.plan import headline, saving, waiting
from ..storage.inbox import Inbox
from ..storage.runs import moment
from ..storage.upkeep import living_workers
from . import charts, markup
from .api import description
from .chains import trees
from .parameters import Number, Offset, Repository, TestPath
from .views import Served

PAGE, PREVIEW, FLAKY = 100, 6, 100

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
_templates.globals |= {"ESCAPE_NAMES": ESCAPE_NAMES, "PAGE": PAGE, "geometry": charts}


def _page(request: Request, template: str, repository: Served | None = None, **values: Any) -> HTMLResponse:
    settings = request.app.state.settings
    name = repository.name if repository else settings.repositories[0]
    frame = {"repository": name, "repositories": settings.repositories, "demo": settings.demo, "home": f"/r/{name}"}
    return HTMLResponse(_templates.get_template(f"{template}.html").render(**frame, **values))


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
        trends=trends,
        gpu=charts.gpu_chart(trends),
        escapes=charts.escapes_chart(trends),
        pulls=repository.plans.summaries(PREVIEW),
        incidents=repository.incidents.latest(PAGE),
        flaky=repository.runs.flaky_count(),
    )


@router.get(f"{_ONE}/pulls")
def pulls(request: Request, repository: Repository, offset: Offset = 0) -> HTMLResponse:
    return _page(request, "pulls", repository, pulls=repository.plans.summaries(PAGE + 1, offset), offset=offset)


@router.get(f"{_ONE}/pulls/{{number}}")
def pull(request: Request, repository: Repository, number: Number, offset: Offset = 0) -> HTMLResponse:
    view = repository.pull(number)
    return _page(request, "pull", repository, view=view, trees=trees(view.chains), offset=offset)


@router.get(f"{_ONE}/incidents")
def incidents(request: Request, repository: Repository, offset: Offset = 0) -> HTMLResponse:
    found = repository.incidents.latest(PAGE + 1, offset)
    return _page(request, "incidents", repository, incidents=found, offset=offset)


@router.get(f"{_ONE}/incidents/{{number}}")
def incident(request: Request, repository: Repository, number: Number) -> HTMLResponse:
    return _page(request, "incident", repository, incident=repository.incident(number))


@router.get(f"{_ONE}/flaky")
def flaky(request: Request, repository: Repository) -> HTMLResponse:
    return _page(request, "flaky", repository, flaky=repository.runs.flaky(FLAKY), recorded=repository.runs.count())


@router.get(f"{_ONE}/results")
def results(request: Request, repository: Repository, test: TestPath) -> HTMLResponse:
    return _page(request, "results", repository, test=test, results=repository.runs.results_of(test, PAGE))


@router.get("/deliveries")
def deliveries(request: Request) -> HTMLResponse:
    database = request.app.state.database
    inbox, workers = Inbox(database), len(living_workers(database))
    listed = {delivery.id: delivery for state in ("failed", None) for delivery in inbox.latest(state, PAGE)}
    return _page(request, "deliveries", counts=inbox.counts(), workers=workers, deliveries=listed.values())


@router.get("/api")
def api(request: Request) -> HTMLResponse:
    return _page(request, "api", paths=description(request.app)["paths"])
