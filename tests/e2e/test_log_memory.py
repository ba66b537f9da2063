"""What a log check remembers must survive `resolve`, `kill -9` and a step of the clock, and cost little."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest

from harness import eventually
from loglines import systemd_turn
from scenes import QUICK, drained, told, with_hook

HIT = "[check.hit]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['boom (?P<instance>\\w+)']\n"
LOOPS = "[check.hit]\nkind = 'crashloop'\nfiles = ['app.log']\n"


def booms(_):
    return "boom bot\n" * 3


def crashes(at):
    return "".join(systemd_turn("bot", at + n / 1000, n) for n in range(3))


KINDS = pytest.mark.parametrize("check, fault", [(HIT, booms), (LOOPS, crashes)], ids=["log", "crashloop"])


def watching(box, *parts):
    """A hook, after the first sight of an empty log."""
    hook = with_hook(box, *parts)
    box.write("app.log", "")
    box.run("once")
    return hook


def types(hook):
    return [kind for kind, _ in told(hook, own=True)]


def bytes_written(daemon):
    return int(Path(f"/proc/{daemon.process.pid}/io").read_text().split("wchar:")[1].split()[0])


def cpu_seconds(daemon):
    return time.clock_gettime((~daemon.process.pid << 3) | 2)


@KINDS
@pytest.mark.parametrize("reading", [False, True], ids=["idle", "reading"])
def test_a_kill_right_after_resolve_brings_no_repeat(box, check, fault, reading):
    hook = watching(box, check)
    daemon = box.start()
    box.append("app.log", fault(time.time()))
    eventually(lambda: hook.events)
    drained(box)
    box.append("app.log", (("-" * 999 + "\n") * 20_000 * reading + fault(time.time())) * 4)
    box.run("resolve", "hit/*")
    daemon.kill()
    box.run("once")
    assert types(hook) == ["firing"] and "firing" not in box.states().values()
    box.append("app.log", fault(time.time()))
    box.run("once")
    assert types(hook) == ["firing", "firing"]


@KINDS
def test_without_a_daemon_resolve_covers_the_lines_since_the_last_run_and_no_other_alert(box, check, fault):
    hook = watching(box, check)
    box.append("app.log", fault(time.time()))
    box.run("once")
    box.append("app.log", fault(time.time()) + fault(time.time()).replace("bot", "web"))
    box.run("resolve", "hit/bot*")
    box.run("once")
    assert [alert.removesuffix(".service") for _, alert in told(hook)] == ["hit/bot", "hit/web"]


def test_a_kill_right_after_resolving_a_heartbeat_brings_no_repeat(box):
    hook = with_hook(box, "[check.job]\nkind = 'heartbeat'\nperiod = '1h'")
    daemon = box.start()
    box.run("report", "job", "--fail")
    drained(box)
    box.run("resolve", "job")
    daemon.kill()
    box.run("once")
    assert types(hook) == ["firing"] and box.states() == {"job": "ok"}


@pytest.mark.parametrize("step", ["+2h", "-2h"])
def test_a_step_of_the_clock_during_a_fault_changes_nothing(box, step):
    hook = watching(box, QUICK + "notify_recovery = true", HIT)
    clock = box.write("clock", "+0")
    env = box.faked_clock(FAKETIME_TIMESTAMP_FILE=str(clock), FAKETIME_NO_CACHE="1")
    daemon = box.start(env=env)
    box.append("app.log", "boom bot\n")
    eventually(lambda: hook.events)
    drained(box)
    box.write("next", step).rename(clock)
    eventually(lambda: "clock jumped" in daemon.log)
    box.run("once", env=env)
    daemon.kill()
    box.run("once", env=env)
    box.append("app.log", "boom bot\n")
    box.run("once", env=env)
    assert types(hook) == ["firing"]
    box.run("once", at=time.time() + int(step[:-1]) * 3600 + 700)
    assert types(hook) == ["firing", "recovered"]


def test_busy_instances_are_not_written_out_and_a_kill_neither_repeats_nor_loses_one(box):
    hook = watching(box, HIT + "count = 2")
    daemon = box.start()
    lines = "".join(f"boom w{n}\n" for n in range(300))
    box.append("app.log", lines * 2)
    eventually(lambda: len(hook.events) == 300, timeout=120)
    drained(box)
    before, began = bytes_written(daemon), time.monotonic()
    for turn in range(20):
        box.append("app.log", lines)
        box.run("once")
        box.run("report", f"job{turn}", "--ok")  # A commit, which must not carry all the instances.
    assert bytes_written(daemon) - before < 1_200_000 + 50_000 * (time.monotonic() - began)
    box.append("app.log", "boom late\n")
    box.run("once")
    daemon.kill()
    box.append("app.log", lines + "boom late\n")
    box.run("once")
    assert told(hook, own=True)[300:] == [("firing", "hit/late")]


def test_a_clean_stop_keeps_what_was_counted_and_cannot_be_read_again(box):
    hook = watching(box, HIT + "count = 3")
    daemon = box.start()
    for lines in ("".join(f"boom w{n}\n" for n in range(500)), "boom w1\n"):
        box.append("app.log", lines)
        box.run("once")
    daemon.stop()
    box.write("app.log", "boom w1\n")
    box.run("once")
    assert told(hook) == [("firing", "hit/w1")]


def test_without_descriptors_it_rests_and_then_reads_what_it_missed(box):
    hook = with_hook(box, HIT.replace("app.log", "logs/*.log") + "every = '1h'")
    box.write("logs/a.log", "")
    daemon = box.start()
    box.run("once")
    pid = daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        os.kill(pid, signal.SIGSTOP)
        box.write("logs/b.log", "boom bot\n")
        os.kill(pid, signal.SIGCONT)
        eventually(lambda: "check hit cannot see" in daemon.log)
        before = cpu_seconds(daemon)
        time.sleep(1)
        assert cpu_seconds(daemon) - before < 0.3
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    eventually(lambda: told(hook) == [("firing", "hit/bot")])
