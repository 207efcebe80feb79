"""A PostgreSQL server of the tests' own, on a socket in a scratch folder."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from kit.quick import slow
from kit.tools import missing


class Postgres:
    def __init__(self):
        slow("it runs PostgreSQL")
        debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debians[-1] if debians else shutil.which("initdb") or missing("PostgreSQL is not installed")
        self._programs = Path(initdb).resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp"))  # a socket's path must be short
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "-A", "trust", "-U", "tester", "-E", "UTF8", "data")

    def start(self, port=None):
        """With a port, it also listens there on the loopback."""
        self.port = port or 5432
        options = f"-c listen_addresses={'127.0.0.1' if port else ''} -k {self.folder} -p {self.port} -F"
        self._run("pg_ctl", "start", "-w", "-t", "300", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-t", "300", "-D", "data", "-m", "fast")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def ask(self, query, database="postgres"):
        return self._run(*self.client(self.folder), query, database).split()

    def client(self, host):
        """The command that runs a query, which follows."""
        return [str(self._programs / "psql"), "-XAt", "-h", str(host), "-p", str(self.port), "-U", "tester", "-c"]

    def databases(self):
        return sorted(self.ask("select datname from pg_database where not datistemplate and datname <> 'postgres'"))

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout
