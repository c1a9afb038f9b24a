"""What the service refuses to start with, and who may read it once it has."""

import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from msgspec.structs import replace
from service_process import Service, eventually, free_port

from suitegate.core.errors import InputError
from suitegate.service.server.logs import redactor
from suitegate.service.server.settings import Settings, check
from suitegate.service.server.storage.migrating import open_database
from suitegate.service.server.storage.plans import Plans
from suitegate.service.server.storage.schema import metadata

GOOD = Settings(repositories=("acme/shop",), data="", github_url="http://127.0.0.1:1", webhook_secret="s3", token="t0")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"host": "", "demo": True}, "SUITEGATE_PASSWORD"),
        ({"host": "::", "demo": True}, "SUITEGATE_PASSWORD"),
        ({"webhook_secret": ""}, "unsigned"),
        ({"repositories": ()}, "--repository"),
        ({"repositories": ("acme/..",)}, "OWNER/NAME"),
        ({"repositories": ("../shop",)}, "OWNER/NAME"),
        ({"github_url": "http://me:token@127.0.0.1"}, "no user"),
        ({"token": ""}, "exactly one way"),
        ({"token": "a\nb"}, "Copy the token"),
        ({"token": "", "app_id": "1"}, "exactly one way"),
        ({"app_id": "1", "app_key": "key"}, "exactly one way"),
        ({"token": "", "app_id": "1", "app_key": "not a key"}, ".pem"),
    ],
)
def test_settings_that_are_refused(change, said):
    check(GOOD)
    with pytest.raises(InputError, match=said):
        check(replace(GOOD, **change))


def test_each_role_needs_only_its_own_secrets():
    check(replace(GOOD, role="web", token="", host="0.0.0.0", password="p"))
    check(replace(GOOD, role="worker", webhook_secret="", host="0.0.0.0"))
    with pytest.raises(InputError):
        check(replace(GOOD, role="worker", token=""))


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example", "https://git.example/api/v3"),
    ],
)
def test_the_address_of_the_api(url, api):
    assert replace(GOOD, github_url=url).api_url == api


def test_secrets_are_blanked():
    settings = replace(GOOD, webhook_secret="hook", token="ghp_1", database_url="postgresql://me:p%40ss@127.0.0.1/db")
    assert redactor(settings, "ghs_2")("hook ghp_1 ghs_2 p@ss p%40ss \x1b[0m") == "*** *** *** *** *** \\x1b[0m"
    assert "ghp_1" not in repr(settings)


def test_a_port_in_use(tmp_path, github):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        service = Service(tmp_path / "service", github, port=taken.getsockname()[1])
        assert "Cannot listen" in service.refusal() and not service.data.exists()


def test_a_password_guards_all_but_health_and_webhooks(tmp_path, github):
    with Service(tmp_path / "service", github, role="web", password="open sesame") as service:
        del service.http.headers["Authorization"]
        described = service.get("/api/v1/openapi.json", auth=("anyone", "open sesame")).json()["paths"]
        paths = [path.format(owner="acme", name="shop", number=1) for path in described if path != "/healthz"]
        for path in [*paths, "/", "/api", "/deliveries", "/r/acme/shop", "/r/acme/unknown"]:
            for given in (None, "Bearer wrong", "Bearer ", "Basic !!", "Bearer é"):
                reply = service.get(path, headers={"Authorization": given, "Accept": "text/html"})
                assert reply.status_code == 401 and "acme" not in reply.text
        assert service.get("/", headers={"Authorization": "Bearer open sesame", "Via": "proxy"}).status_code == 200
        assert service.get("/healthz").status_code == 200
        assert service.send("ping", {}) == "ignored"


def test_a_password_is_made_at_the_first_start_and_kept(tmp_path, github):
    service = Service(tmp_path / "service", github, role="web")
    with service:
        first = service.password
    file = service.data / "password"
    assert len(first) >= 32 and file.stat().st_mode & 0o777 == 0o600
    with service:
        assert (service.password, service.get("/").status_code) == (first, 200)
    assert str(file) in service.log and first not in service.log
    file.write_text("\n")
    with service:
        assert service.password not in ("", first)


def test_migrations_give_the_schema_and_can_be_repeated(tmp_path, database_url):
    settings = replace(GOOD, data=str(tmp_path), database_url=database_url)
    open_database(settings)
    with open_database(settings).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_an_earlier_database_keeps_its_costs(tmp_path, database_url):
    settings = replace(GOOD, data=str(tmp_path), database_url=database_url)
    open_database(settings).write(
        sa.text("DROP TABLE costs"),
        sa.text("ALTER TABLE flakes DROP COLUMN wasted"),
        sa.text("UPDATE alembic_version SET version_num = '2'"),
        sa.text("INSERT INTO plans VALUES ('acme/shop', 1, 'c', '', 90000, 1, 2, 0, 60, 600, '')"),
    )
    (day,) = Plans(open_database(settings), "acme/shop").costs(range(1, 2))
    assert (day.plans, day.gpu_seconds, day.full_gpu_seconds) == (1, 60, 600)


def test_the_demo_leaves_a_folder_that_it_did_not_make(tmp_path):
    (tmp_path / "data/demo").mkdir(parents=True)
    assert "did not make it" in Service(tmp_path, None, "--demo", "--data", "data").refusal()


def test_a_newer_sqlite_database_is_refused_untouched(tmp_path, github):
    service = Service(tmp_path / "service", github)
    service.data.mkdir()
    file = service.data / "suitegate.sqlite"
    with sqlite3.connect(file) as newer:
        newer.executescript(
            "CREATE TABLE alembic_version (version_num TEXT); INSERT INTO alembic_version VALUES ('99')"
        )
    before = file.read_bytes()
    assert "schema version 99" in service.refusal()
    assert file.read_bytes() == before and not (service.data / "queue.sqlite").exists()


def test_a_newer_postgresql_database_is_refused_untouched(tmp_path, cluster):
    settings = replace(GOOD, data=str(tmp_path), database_url=cluster.new_database())
    database = open_database(settings)
    database.write(sa.text("UPDATE alembic_version SET version_num = '99'"), sa.text("DROP TABLE flakes"))
    with pytest.raises(InputError, match="schema version 99"):
        open_database(settings)
    assert not sa.inspect(database.engine).has_table("flakes")


def test_a_file_that_is_no_database(tmp_path):
    (tmp_path / "suitegate.sqlite").write_text("notes " * 100)
    with pytest.raises(InputError, match="not a database"):
        open_database(replace(GOOD, data=str(tmp_path)))
    assert (tmp_path / "suitegate.sqlite").read_text() == "notes " * 100


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@127.0.0.1:{port}/db", "mysql://me:hunter2@127.0.0.1/db", "hunter2"]
)
def test_an_unusable_database_is_named_without_its_password(tmp_path, url):
    with pytest.raises(InputError, match="SUITEGATE_DATABASE_URL") as raised:
        open_database(replace(GOOD, data=str(tmp_path), database_url=url.format(port=free_port())))
    assert "hunter2" not in str(raised.value)


def test_waiting_for_a_lock_does_not_hold_up_the_holders_migration(tmp_path, cluster):
    database = open_database(replace(GOOD, data=str(tmp_path), database_url=cluster.new_database()))
    asking = sa.text("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'SELECT pg_%'")
    with ThreadPoolExecutor() as pool, database.lock("migrations"):
        pool.submit(open_database, replace(GOOD, data=str(tmp_path), database_url=database.queue_url))
        eventually(lambda: len(database.rows(asking)) == 2)
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("SET lock_timeout = '20s'")
            connection.exec_driver_sql("CREATE INDEX CONCURRENTLY added ON workers (seen)")
    assert [index["name"] for index in sa.inspect(database.engine).get_indexes("workers")] == ["added"]
