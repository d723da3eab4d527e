"""Real PostgreSQL servers in temporary folders, each on a Unix socket of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import psutil

from tests.support.daemons import wait_until

# The server refuses to run as root.
ACCOUNT = {"user": "nobody", "extra_groups": []} if os.getuid() == 0 else {}


def find_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return next((Path(file).resolve().parent for file in found if file), None)


def store_url(*servers, schema):
    hosts = ",".join(quote(str(server.folder), safe="") for server in servers)
    return f"postgresql://epigraph@{hosts}/postgres?schema={schema}"


class Server:
    def __init__(self, programs):
        self._programs = programs
        self._process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="epigraph-pg-"))
        self.data = self.folder / "data"
        if ACCOUNT:
            shutil.chown(self.folder, ACCOUNT["user"])
        return self

    def __exit__(self, *_):
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait(60)
        shutil.rmtree(self.folder)

    def create(self):
        self._run("initdb", "--no-sync", "--auth=trust", "--locale=C", "-EUTF8", "-Uepigraph")
        return self

    def follow(self, primary):
        """Become a standby of `primary`."""
        self._run("pg_basebackup", "--no-sync", "-Rcfast", "-Uepigraph", "-h", primary.folder)
        return self

    def start(self, **settings):
        # With shared memory in files, a killed server leaves none of it behind.
        settings = {"listen_addresses": "", "dynamic_shared_memory_type": "mmap", **settings}
        options = [f"--{name}={value}" for name, value in settings.items()]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [self._programs / "postgres", "-D", self.data, "-k", self.folder, *options],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **ACCOUNT,
            )
        wait_until(self._is_ready, "PostgreSQL to start")
        return self

    def wait_for_replica(self):
        synchronous = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync'"
        wait_until(lambda: self.sql(synchronous), "a synchronous standby")

    def kill(self):
        """All its processes at one moment, as when its machine dies."""
        postmaster = psutil.Process(self._process.pid)
        postmaster.suspend()
        processes = [*postmaster.children(), postmaster]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
        self._process.wait()

    def new_store(self):
        return store_url(self, schema=f"s{uuid4().hex}")

    def connect(self):
        import psycopg

        return psycopg.connect(
            host=str(self.folder), user="epigraph", dbname="postgres", autocommit=True
        )

    def sql(self, statement):
        with self.connect() as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description is not None else None

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, "-D", self.data, *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=60,
            **ACCOUNT,
        )
        assert done.returncode == 0, done.stderr

    def _is_ready(self):
        import psycopg

        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT true")
        return False
