"""barkonce itself is paused, or short of processes or descriptors."""

import os
import random
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
import time

import pytest

from doubles import Webhook
from doubles.server import Answer, toml_section
from harness import BINARY, SANITIZED, eventually
from scenes import told, with_hook


class Slow(Webhook):
    """Answers when it is let."""

    def __init__(self):
        super().__init__()
        self.asked = 0
        self.may_answer = threading.Event()

    def serve(self, request):
        self.asked += 1
        self.may_answer.wait(60)
        return Answer(200)


def pause(process, seconds, meanwhile):
    process.send_signal(signal.SIGSTOP)
    meanwhile()
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("command, seconds", [("run", 4), ("once", 9)])
def test_our_own_stall_is_not_the_servers_failure(box, command, seconds):
    server = box.keep(Slow())
    hook = with_hook(box, toml_section("check.api", kind="http", url=server.url, timeout="3s", every="1h"))
    process = box.spawn(BINARY, command, "-c", box.config)
    eventually(lambda: server.asked)
    pause(process, seconds, server.may_answer.set)
    eventually(lambda: box.states() == {"api": "ok"})
    assert command == "run" or process.wait(20) == 0
    assert not hook.events


def test_a_server_that_is_down_after_our_stall_still_pages(box):
    server = box.keep(Slow())
    hook = with_hook(box, toml_section("check.api", kind="http", url=server.url, timeout="1s", every="1h"))
    process = box.spawn(BINARY, "run", "-c", box.config)
    eventually(lambda: server.asked)
    pause(process, 2, lambda: None)
    eventually(lambda: told(hook) == [("firing", "api")])
    server.may_answer.set()


def with_few_processes(box, most, configuration):
    """A folder, and the command that runs barkonce there as a user who has no other processes."""
    folder = box.keep(tempfile.TemporaryDirectory())
    user = random.SystemRandom().randrange(100_000, 2_000_000)
    os.chown(folder, user, user)
    shutil.copy(BINARY, folder)
    with open(f"{folder}/barkonce.toml", "w") as file:
        file.write(configuration)
    return folder, ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "prlimit",
                    f"--nproc={most}", f"{folder}/barkonce", "-c", f"{folder}/barkonce.toml"]


@pytest.mark.skipif(os.geteuid() != 0 or SANITIZED, reason="it needs root, and no threads but ours")
@pytest.mark.parametrize("command", ["run", "once"])
@pytest.mark.parametrize("most", [8, 14])
def test_with_few_processes_every_check_still_runs(box, hook, command, most):
    checks = [
        toml_section(f"check.c{n}", kind="command", command=f"sleep 0.3; exit {n % 2}", every="2s")
        for n in range(8)
    ]
    folder, as_user = with_few_processes(box, most, hook.config() + "".join(checks))
    process = box.spawn(*as_user, command, cwd=folder)
    wanted = [("firing", alert) for alert in ("barkonce/resources", "c1", "c3", "c5", "c7")]
    eventually(lambda: len(hook.events) >= len(wanted))
    if command == "run":
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(3)
        process.terminate()
    assert process.wait(20) == 0
    assert sorted(told(hook, own=True)) == wanted
    assert {event["summary"] for event in hook.events if event["check"] != "barkonce"} == {"exit 1"}


@pytest.mark.parametrize("kind", ["http", "command"])
def test_with_few_descriptors_checks_take_turns_and_alerts_leave(box, kind):
    server = box.keep(Webhook())
    server.status = 503
    settings = {"url": server.url} if kind == "http" else {"command": "exit 1"}
    hook = with_hook(box, *(toml_section(f"check.c{n}", kind=kind, **settings) for n in range(100)))
    box.run("once", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert sorted(told(hook, own=True)) == sorted(("firing", f"c{n}") for n in range(100))


@pytest.mark.skipif(os.geteuid() != 0 or SANITIZED, reason="it needs root, and no threads but ours")
def test_a_report_needs_no_thread_at_all(box, hook):
    folder, as_user = with_few_processes(box, 1, hook.config())
    assert box.spawn(*as_user, "report", "job", "--fail", cwd=folder).wait(20) == 0
    assert sorted(told(hook, own=True)) == [("firing", "barkonce/resources"), ("firing", "job")]
