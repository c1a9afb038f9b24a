"""A throw-away PostgreSQL cluster on a loopback port."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
from service_process import free_port, missing

PASSWORD = "elephant-8821"


class Cluster:
    def __enter__(self):
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not found:
            missing("PostgreSQL's server")
        self.programs, self.port, self.names = Path(found).resolve().parent, free_port(), itertools.count()
        self.folder = Path(tempfile.mkdtemp(prefix="suitegate-postgresql-"))
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.user)
        self._run(
            "initdb", "data", "--no-sync", "-E", "UTF8", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password"
        )
        self.start()
        return self

    def __exit__(self, *raised):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c max_connections=200"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-t", "180", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self):
        """Returns its URL."""
        server, name = f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}", f"db{next(self.names)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
