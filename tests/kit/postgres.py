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

    def start(self):
        options = f"-c listen_addresses= -k {self.folder} -p 5432 -F"
        self._run("pg_ctl", "start", "-w", "-t", "300", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-t", "300", "-D", "data", "-m", "fast")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def ask(self, query, database="postgres"):
        return self._run("psql", "-XAt", "-h", self.folder, "-p", "5432", "-U", "tester", "-c", query, database).split()

    def databases(self):
        return sorted(self.ask("select datname from pg_database where not datistemplate and datname <> 'postgres'"))

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout
