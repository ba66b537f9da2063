"""Small pieces that many stories begin with."""

import contextlib
import errno
import subprocess
import time

import pytest

from doubles import Webhook
from doubles.server import toml_section
from harness import eventually

QUICK = '[defaults]\nevery = "100ms"\nrecover_after = "0s"\n'
QUICK_RETRY = {"retry": {"base": "10ms"}, "breaker": {"cooldown": "200ms", "max_cooldown": "400ms"}}


class Switch:
    """A command check that fails while a file exists, and counts its runs."""

    def __init__(self, box, name="api", failing=False):
        self.name = name
        self.flag = box.path / f"{name}.down"
        self.counter = box.path / f"{name}.runs"
        self.counter.touch()
        if failing:
            self.fail()

    def config(self, **extra):
        command = f"test ! -e {self.flag.name}; s=$?; echo >> {self.counter.name}; exit $s"
        return toml_section(f"check.{self.name}", kind="command", command=command, **extra)

    def fail(self):
        self.flag.touch()

    def heal(self):
        self.flag.unlink(missing_ok=True)

    @property
    def runs(self):
        return self.counter.stat().st_size

    def pass_runs(self, count=3):
        """Waits until the daemon has seen the present state, and has had time to act on it."""
        target = self.runs + count
        eventually(lambda: self.runs >= target)


def with_hook(box, *parts, **settings):
    hook = box.keep(Webhook())
    box.configure(hook.config(**settings), *parts)
    return hook


def told(hook, own=False):
    """What a webhook has accepted, as (type, alert); barkonce's alerts about itself only if asked."""
    return [
        (event["type"], event["alert"])
        for event in list(hook.events)
        if own or not event["alert"].startswith("barkonce/")
    ]


def drained(box):
    eventually(lambda: not box.rows("outbox"), timeout=60)


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir()
    mounted = (
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=1m", "none", folder], capture_output=True
        ).returncode
        == 0
    )
    yield mounted
    if mounted:
        subprocess.run(["umount", "-l", folder], check=True)


def fill(path):
    with pytest.raises(OSError) as full, path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC


class Supervisord:
    """The real thing, with shell scripts for programs."""

    def __init__(self, box, **programs):
        self.box = box
        self.log = box.path / "supervisord.log"
        text = (
            f"[supervisord]\nnodaemon=true\nlogfile={self.log}\npidfile={box.path}/supervisord.pid\n"
            f"[unix_http_server]\nfile={box.path}/s.sock\n"
            f"[supervisorctl]\nserverurl=unix://{box.path}/s.sock\n[rpcinterface:supervisor]\n"
            "supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n"
        )
        for name, script in programs.items():
            box.write(f"{name}.sh", f"echo >> {name}.starts\n{script}\n")
            text += (
                f"[program:{name}]\ncommand=sh {name}.sh\ndirectory={box.path}\nstartsecs=0\n"
                f"autorestart=true\nredirect_stderr=true\nstdout_logfile={box.path}/{name}.out\n"
            )
        self.control = ["supervisorctl", "-c", str(box.write("supervisord.conf", text))]
        self.outputs = {name: f"{name}.out" for name in programs}

    def config(self, **extra):
        return toml_section(
            "check.loops", kind="crashloop", files=[self.log.name], output=self.outputs, **extra
        )

    def start(self):
        self.box.spawn("supervisord", *self.control[1:])

    def tell(self, *words):
        subprocess.run([*self.control, *words], capture_output=True, check=False)

    def starts(self, name):
        counter = self.box.path / f"{name}.starts"
        return counter.stat().st_size if counter.exists() else 0

    def pass_starts(self, name, count):
        target = self.starts(name) + count
        eventually(lambda: self.starts(name) >= target, timeout=60)


def minutes_from_now():
    """A faked clock's start for each minute from now on, a second apart so that no boundary is a race."""
    start = time.time()
    return lambda minutes: start + minutes * 61
