"""Drives the real binary, as a user or a script would."""

import contextlib
import glob
import hashlib
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("BARKONCE", str(ROOT / "build" / "barkonce"))
DATA = ROOT / "tests" / "data"
INHERITED = {name: value for name, value in os.environ.items() if re.fullmatch("PATH|.*SAN_OPTIONS", name)}
SANITIZED = any("SAN_OPTIONS" in name for name in INHERITED)


def eventually(condition, timeout=40):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


_claims = []


def free_port():
    """One that stays ours: the kernel hands out none so low, and a name claims it from other tests."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        claim = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError), socket.socket() as probe:
            claim.bind(f"\0barkonce-tests-{port}")
            probe.bind(("127.0.0.1", port))
            _claims.append(claim)
            return port
        claim.close()


class Daemon:
    def __init__(self, box, arguments, env, **popen):
        self.log_path = box.path / f"daemon-{box.started}.log"
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [BINARY, "run", "-c", box.config, *arguments],
                env=box.env | env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **popen)
        eventually(lambda: "watching" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def reload(self):
        before = self.log.count("reload")
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: self.log.count("reload") > before)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(20) == 0, self.log


class Box:
    def __init__(self, path):
        self.path = path
        self.config = str(path / "barkonce.toml")
        self.started = 0
        self.env = INHERITED | {"HOME": str(path), "TZ": "UTC", "LANG": "C.UTF-8"}
        self._cleanup = contextlib.ExitStack()

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        return file

    def append(self, name, text):
        with (self.path / name).open("ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())

    def configure(self, *parts):
        self.write("barkonce.toml", 'database = "state.db"\n' + "\n".join(map(textwrap.dedent, parts)))

    def run(self, command, *arguments, status=0, at=None, env=None, **options):
        """Runs one command. `at`, in Unix seconds, is where its wall clock starts."""
        clock = self.faked_clock(FAKETIME=f"{at - time.time():+.3f}") if at else {}
        done = subprocess.run(
            [BINARY, command, "-c", self.config, *map(str, arguments)], env=self.env | clock | (env or {}),
            cwd=self.path, capture_output=True, text=True, timeout=120, **options)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def rows(self, command, *arguments, **options):
        printed = self.run(command, *arguments, "--json", **options).stdout
        return [json.loads(line) for line in printed.split("\n") if line]

    def states(self, **options):
        return {row["alert"]: row["state"] for row in self.rows("status", **options)}

    def start(self, *arguments, env=None, **popen):
        """Starts the daemon. It must end cleanly, unless the test kills it."""
        self.started += 1
        daemon = Daemon(self, arguments, env or {}, **popen)
        self._cleanup.callback(daemon.stop)
        return daemon

    def spawn(self, *command, env=None, **popen):
        """Starts another program, and ends it and its children with the test."""
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": self.path} | popen
        process = subprocess.Popen(
            list(map(str, command)), env=self.env | (env or {}), start_new_session=True, **options)
        self._cleanup.callback(end_group, process)
        return process

    def keep(self, resource):
        """Holds a context manager, such as a double, open until the test ends."""
        return self._cleanup.enter_context(resource)

    @staticmethod
    def faked_clock(**settings):
        library = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0]
        return {"LD_PRELOAD": library, "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1", **settings}

    def spare_folders(self):
        """Where barkonce keeps its state while a database of this box cannot be written."""
        databases = (str(self.path / folder / "state.db") for folder in ("", "disk"))
        names = (hashlib.sha256(database.encode()).hexdigest()[:16] for database in databases)
        return [folder for name in names for folder in Path("/dev/shm").glob(f"barkonce-*-{name}")]

    def close(self):
        try:
            self._cleanup.close()
        finally:
            for folder in self.spare_folders():
                shutil.rmtree(folder)


def end_group(process):
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
