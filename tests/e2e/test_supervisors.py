"""The `crashloop` check beside real supervisors, and through time."""

import os
import shutil
import subprocess
import time

import pytest

from harness import ROOT, eventually
from loglines import iso, syslog, systemd_turn

DIES = "echo 'Error: HTTP 402 Payment Required' >&2; sleep 0.2; exit 1"


def watch(box, files, more=""):
    box.configure(f'[check.loops]\nkind = "crashloop"\nfiles = ["{files}"]\n{more}')


def history(box, **options):
    return [(event["type"], event["instance"]) for event in box.rows("history", **options)]


def the_alert(box):
    """The first and only event. Its cause must not wait for a second message."""
    [event] = eventually(lambda: box.rows("history"), 60)
    return event["instance"], event["cause"]["class"], event["cause"]["line"]


def test_supervisord(box):
    watch(box, "supervisord.log")
    box.write(
        "supervisord.conf",
        f"""
        [supervisord]
        logfile = {box.path}/supervisord.log
        childlogdir = {box.path}
        [program:bot]
        command = sh {box.write("bot.sh", DIES)}
        startsecs = 0
        autorestart = true
        [program:steady]
        command = sh -c "echo 'Error: disk full' >&2; sleep 600"
        """,
    )
    box.start()
    box.spawn("supervisord", "-n", "-c", "supervisord.conf")
    assert the_alert(box) == ("bot", "permanent", "Error: HTTP 402 Payment Required")


def test_pm2(box):
    pm2 = shutil.which("pm2", path=f"{os.environ['PATH']}:{ROOT}/build/tools/node_modules/.bin")
    assert pm2, "PM2 is not installed: run packaging/bootstrap.sh test"
    watch(box, ".pm2/pm2.log")
    box.write(".pm2/touch", "")  # On its first use PM2 would ask the internet for its newest version.
    box.write("bot.js", "require('no-such-module')")
    box.write("web.js", "setInterval(() => {}, 1000)")

    def order(*arguments):
        env = box.env | {"PM2_DISCRETE_MODE": "1", "PM2_DISABLE_VERSION_CHECK": "true"}
        subprocess.run([pm2, *arguments], env=env, cwd=box.path, check=True, capture_output=True)

    box.start()
    try:
        order("start", "web.js")
        for _ in range(3):
            order("restart", "web")
        order("start", "bot.js", "--name", "@my/bot_é", "--restart-delay", "300")
        assert the_alert(box) == ("@my/bot_é", "permanent", "Error: Cannot find module 'no-such-module'")
    finally:
        order("kill")


@pytest.mark.parametrize("mode, words", [(0o644, "access denied"), (0o755, "HTTP 402")])
def test_runit(box, mode, words):
    """runsv logs a failure to start, but not a restart: that takes `restart_pattern`."""
    watch(box, "log/current", "restart_pattern = '(?P<service>bot) is starting'")
    box.write("bot/run", f"#!/bin/sh\necho 'bot is starting'; {DIES}").chmod(mode)
    (box.path / "log").mkdir()
    box.start()
    box.spawn("sh", "-c", "runsv bot 2>&1 | svlogd -tt log")
    service, kind, line = the_alert(box)
    assert (service, kind, words in line) == ("bot", "permanent", True)


@pytest.mark.parametrize("supervisor", ["systemd", "supervisord"])
def test_past_2000_looping_services_the_rest_are_told_and_so_is_the_limit(box, supervisor):
    def turn(name, number):
        if supervisor == "systemd":
            return [syslog(now, "systemd[1]", f"{name}.service: Scheduled restart job.")]
        said = [f"exited: {name} (exit status 1; not expected)", f"spawned: '{name}' with pid {number}"]
        return [f"{iso(now)} INFO {words}\n" for words in said]

    watch(box, "log")
    now = time.time()
    turns = [[turn(f"app{service}", number) for service in range(2001)] for number in range(3)]
    box.write("log", "".join(line for one in turns for lines in zip(*one) for line in lines))
    box.run("once")
    states = box.states()
    assert (states.pop("barkonce/gap:loops"), list(states.values())) == ("firing", ["firing"] * 2000)


def test_the_cause_can_be_in_a_file_of_its_own(box):
    watch(box, "syslog", "output = { bot = 'bot.err' }")
    box.write("bot.err", "OSError: [Errno 28] No space left on device\n")
    box.write("syslog", "".join(systemd_turn("bot", time.time() - 9 + n, n, "working") for n in range(8)))
    box.run("once")
    assert the_alert(box)[1] == "resource"


@pytest.mark.parametrize(
    "gap, ago, pages", [(3600, 0, False), (10, 0, True), (10, 7 * 86400, False), (10, 3600, False)]
)
def test_a_backlog_is_judged_in_its_own_time(box, gap, ago, pages):
    watch(box, "syslog")
    box.write("syslog", "".join(systemd_turn("bot", time.time() - ago - (5 - n) * gap, n) for n in range(5)))
    box.run("once")
    assert history(box) == [("firing", "bot.service")] * pages


def test_restarts_add_up_over_runs_and_rotations_and_then_it_recovers(box):
    watch(box, "syslog")
    log = box.write("syslog", "")
    for n in range(3):
        box.run("once")
        assert history(box) == []
        box.append("syslog", systemd_turn("bot", time.time(), n))
        shutil.copy(log, f"{log}.{n}")
        log.write_text("")
    box.run("once")
    box.run("once", at=time.time() + 500)
    assert history(box) == [("firing", "bot.service")]
    box.run("once", at=time.time() + 800)
    assert [kind for kind, _ in history(box)] == ["firing", "recovered"]


def test_what_was_given_up_on_stays_on_until_it_runs_again(box):
    watch(box, "syslog", "repeat = 'never'")
    now = time.time()
    box.write(
        "syslog",
        systemd_turn("bot", now - 2, 1, started=False)
        + syslog(now - 2, "systemd[1]", "bot.service: Start request repeated too quickly."),
    )
    box.run("once")
    box.run("once", at=now + 86400)
    assert box.states() == {"loops/bot.service": "firing"}
    box.append("syslog", syslog(now + 86500, "systemd[1]", "Started bot.service - Sample."))
    box.run("once", at=now + 87000)
    assert box.states() == {"loops/bot.service": "firing"}
    box.run("once", at=now + 87300)
    assert box.states() == {"loops/bot.service": "ok"}


def test_resolving_by_hand_holds_until_the_next_crash(box):
    watch(box, "syslog")
    box.write("syslog", syslog(time.time(), "systemd[1]", "bot.service: Start request repeated too quickly."))
    box.run("once")
    box.run("resolve", "loops/*")
    box.run("once")
    assert box.states() == {"loops/bot.service": "ok"}


def test_a_restart_right_after_resolving_does_not_add_to_the_old_ones(box):
    watch(box, "syslog")
    now = time.time()
    box.write("syslog", "".join(systemd_turn("bot", now - 9 + n, n) for n in range(3)))
    box.run("once")
    box.run("resolve", "loops/*")
    box.append("syslog", systemd_turn("bot", now - 5, 3))
    box.run("once")
    assert box.states() == {"loops/bot.service": "ok"}
    box.append("syslog", systemd_turn("bot", now - 4, 4) + systemd_turn("bot", now - 3, 5))
    box.run("once")
    assert box.states() == {"loops/bot.service": "firing"}


def test_a_fatal_exit_pages_at_once_with_the_services_own_line(box):
    watch(box, "syslog", "fatal_exits = [78]")
    now = time.time()

    def ends(name, status, first=""):
        exited = f"{name}.service: Main process exited, code=exited, status={status}"
        return (first + syslog(now, f"{name}[{status}]", f"Invalid config at /etc/{name}.json")
                + syslog(now, "systemd[1]", exited)
                + syslog(now, "systemd[1]", f"{name}.service: Failed with result 'exit-code'."))

    asked = syslog(now, "systemd[1]", "Stopping asked.service - Sample...")
    box.write("syslog", ends("bot", 78) + ends("other", 1) + ends("asked", 78, asked))
    box.run("once")
    assert the_alert(box) == ("bot.service", "permanent", "Invalid config at /etc/bot.json")
    box.run("once", at=now + 1800)
    assert box.states() == {"loops/bot.service": "firing"}
    box.append("syslog", syslog(now + 1900, "systemd[1]", "Started bot.service - Sample."))
    box.run("once", at=now + 2700)
    assert box.states() == {"loops/bot.service": "ok"}


def test_a_fatal_exit_must_be_a_failure(box):
    watch(box, "syslog", "fatal_exits = [0]")
    assert "from 1 to 255" in box.run("validate", status=78).stderr


def test_only_the_listed_services_are_watched(box):
    watch(box, "syslog", "services = ['open*', 'db']")
    now = time.time()
    box.write(
        "syslog",
        "".join(systemd_turn(name, now - 9 + n, n) for n in range(3) for name in ("openclaw", "db", "x")),
    )
    box.run("once")
    assert sorted(box.states()) == ["loops/db.service", "loops/openclaw.service"]
