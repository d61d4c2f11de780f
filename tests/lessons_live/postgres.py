"""A Postgres of the tests' own, which they can stop and start."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.lessons_live.backends import free_port, running


class Postgres:
    """`address` names no database. `log` has each statement since the last start."""

    def __init__(self, programs, options):
        port = free_port()
        self.address, self.log = f"postgresql://shop@127.0.0.1:{port}", Path(options["cwd"], "log")
        self.command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port)]
        self.command += ["-F", "--unix_socket_directories=", "--log_statement=all"]
        self.options, self.stack = options, ExitStack()

    def start(self):
        ready = "ready to accept connections"
        self.stack.enter_context(running(self.command, self.log, ready, **self.options))

    def stop(self):
        """Without waiting for clients to leave, as it would on SIGTERM."""
        stop = [self.command[0].with_name("pg_ctl"), "stop", "-D", "data", "-m", "fast", "-s"]
        subprocess.run(stop, **self.options)
        self.stack.close()

    def restart(self):
        self.stop()
        self.start()


@contextmanager
def postgres_server():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        pytest.skip("Postgres is not installed: initdb was not found")
    programs = Path(initdb).resolve().parent
    with TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.name == "posix" and os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        create = [programs / "initdb", "data", "-U", "shop", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*create, "--no-locale", "--no-sync"], check=True, **options)
        server = Postgres(programs, options)
        server.start()
        try:
            yield server
        finally:
            server.stop()
