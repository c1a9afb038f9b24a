# Any Debian image whose `python` is 3.11 or newer.
ARG BASE=python:3.13-slim-trixie

FROM $BASE AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/suitegate && /opt/suitegate/bin/pip install --no-cache-dir ".[server]"

FROM $BASE
# Debian drops superseded versions, so a pin would only break the build. tini reaps the git processes of killed jobs.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-log-init --no-create-home --home-dir /data suitegate \
    && install -d -o suitegate -g suitegate -m 700 /data
COPY --from=build /opt/suitegate /opt/suitegate
ENV PATH=/opt/suitegate/bin:$PATH SUITEGATE_DATA=/data SUITEGATE_HOST=0.0.0.0 SUITEGATE_PORT=8000
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python", "-c", "\
import http.client, os; \
asked = http.client.HTTPConnection('127.0.0.1', int(os.environ['SUITEGATE_PORT']), timeout=5); \
asked.request('GET', '/healthz'); \
raise SystemExit(asked.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "suitegate"]
CMD ["serve"]
