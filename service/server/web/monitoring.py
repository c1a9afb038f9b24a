"""Health, and metrics for Prometheus."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..settings import Settings
from ..storage.database import Database
from ..storage.inbox import Inbox
from ..storage.upkeep import living_workers


class Monitoring(Collector):
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self.webhooks = Histogram(
            "suitegate_webhook_seconds", "Time to answer a webhook.", ["status"], registry=self._registry
        )

    def collect(self) -> Iterator[Metric]:
        inbox = Inbox(self._database)
        states = GaugeMetricFamily("suitegate_deliveries", "Stored deliveries.", labels=["state"])
        for state, count in inbox.counts().items():
            states.add_metric([state], count)
        yield states
        yield GaugeMetricFamily("suitegate_backlog_seconds", "Age of the oldest unfinished one.", inbox.longest_wait())
        yield GaugeMetricFamily("suitegate_workers", "Workers that are alive.", len(living_workers(self._database)))

    def health_routes(self) -> APIRouter:
        router = APIRouter()

        @router.head("/healthz", include_in_schema=False)
        @router.get("/healthz")
        def health() -> JSONResponse:
            """200 while the database answers and a worker is alive, else 503. It needs no password."""
            workers = len(living_workers(self._database))
            well = workers or self._settings.demo or self._settings.role == "web"
            return JSONResponse({"status": "ok" if well else "no worker", "workers": workers}, 200 if well else 503)

        return router

    def metrics_routes(self) -> APIRouter:
        router = APIRouter()

        @router.get("/metrics", response_class=Response)
        def metrics() -> Response:
            """Metrics in Prometheus's text format."""
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

        return router
