"""`suitegate serve`"""

import os
from pathlib import Path
from typing import IO, Any

import click

from ....core.errors import InputError
from ....core.files import decode
from ..options import ANY_PATH

_NEEDED = ("fastapi", "uvicorn", "sqlalchemy", "alembic", "dbos", "psycopg", "prometheus_client")


def _option(name: str, text: str, **details: Any) -> Any:
    variable = f"SUITEGATE_{name.removeprefix('--').upper().replace('-', '_')}"
    return click.option(
        name, help=text, envvar=variable, show_envvar=True, show_default=bool(details.get("default")), **details
    )


@click.command("serve")
@_option("--repository", "A repository to serve. Repeat it for more.", multiple=True, metavar="OWNER/NAME")
@_option("--app-id", "The GitHub App's id.", default="", metavar="ID")
@_option("--app-key", "The App's private key.", type=click.File("rb"), metavar="FILE")
@_option("--github-url", "GitHub's address.", default="https://github.com", metavar="URL")
@_option("--data", "Where mirrors, the cache and SQLite go.", type=ANY_PATH, metavar="DIR")
@_option("--host", "The address to listen on.", default="127.0.0.1", metavar="ADDRESS")
@_option("--port", "The port to listen on.", default=8000, type=click.IntRange(0, 65535), metavar="PORT")
@_option("--role", "Which part to run.", default="all", type=click.Choice(["all", "web", "worker"]))
@_option("--jobs", "Events that a worker handles at once.", default=4, type=click.IntRange(1, 64), metavar="N")
@click.option(
    "--pause", default=1.0, type=click.FloatRange(0, 60, min_open=True), envvar="SUITEGATE_GITHUB_PAUSE", hidden=True
)
@click.option("--demo", is_flag=True, help="Show the dashboard filled with replayed incidents. Needs no GitHub.")
def command(
    repository: tuple[str, ...], app_key: IO[bytes] | None, github_url: str, data: Path | None, demo: bool, **rest: Any
) -> None:
    """Run as a service: webhooks, history and a dashboard.

    Needs the `server` extra. Secrets come from the environment:

    \b
    SUITEGATE_WEBHOOK_SECRET  what GitHub signs webhooks with
    SUITEGATE_GITHUB_TOKEN    in place of an App
    SUITEGATE_PASSWORD        for the dashboard and the API; by default one is made, in DIR/password
    SUITEGATE_DATABASE_URL    PostgreSQL, in place of SQLite
    """
    import importlib.util

    import platformdirs

    if missing := [name for name in _NEEDED if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"The service needs {', '.join(missing)}.", "In suitegate's checkout, run `pip install '.[server]'`."
        )
    from ...server.serving import serve
    from ...server.settings import DEMO_REPOSITORY, SECRET_VARIABLES, Settings

    secrets: dict[str, Any] = {field: os.environ.get(name, "").strip() for field, name in SECRET_VARIABLES.items()}
    if demo:
        shown = {"host": rest["host"], "port": rest["port"], "password": secrets["password"]}
        serve(Settings(repositories=(DEMO_REPOSITORY,), data=str(data.absolute()) if data else "", demo=True, **shown))
        return
    names = (name.lower() for listed in repository for name in listed.replace(",", " ").split())
    settings = Settings(
        repositories=tuple(dict.fromkeys(names)),
        data=str((data or platformdirs.user_data_path("suitegate")).absolute()),
        github_url=github_url.rstrip("/"),
        app_key=decode(app_key.read(1 << 16)).strip() if app_key else "",
        **secrets,
        **rest,
    )
    serve(settings)
