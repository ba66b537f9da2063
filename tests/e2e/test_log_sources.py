"""The journal, on real journal files, and Docker, on a double."""

import time

import pytest

from doubles.docker import Docker
from harness import eventually
from loglines import exported, journal_file, syslog


def events(box):
    return [(event["type"], event["alert"]) for event in box.rows("history")]


def crash(at, unit="bot.service"):
    manager = {"_PID": 1, "SYSLOG_IDENTIFIER": "systemd", "UNIT": unit}
    return (
        exported(at, _PID=50, _SYSTEMD_UNIT=unit, SYSLOG_IDENTIFIER="node", MESSAGE="Error: HTTP 402")
        + exported(at + 0.001, _PID=60, _SYSTEMD_UNIT="other.service", MESSAGE="Error: disk full")
        + exported(
            at + 0.002, **manager, MESSAGE=f"{unit}: Main process exited, code=exited, status=1/FAILURE"
        )
        + exported(at + 0.003, **manager, MESSAGE=f"{unit}: Scheduled restart job, restart counter is at 1.")
    )


@pytest.fixture
def journal(box):
    (box.path / "journal").mkdir()
    path = box.path / "journal" / "system.journal"
    week_ago = time.time() - 7 * 86400
    journal_file(path, b"".join(crash(week_ago + n) for n in range(5)))
    box.configure('[check.loops]\nkind = "crashloop"\njournal = "journal"\nevery = "1h"')
    return path


def test_the_journals_cursor_counts_each_restart_once(box, journal):
    for _ in range(2):
        box.run("once")
        journal_file(journal, crash(time.time()))
        box.run("once")
    assert events(box) == []
    journal_file(journal.with_name("user-1000.journal"), crash(time.time()))
    box.run("once")
    [event] = box.rows("history")
    assert event["summary"].startswith("bot.service restarted 3 times")
    assert event["cause"] == {"class": "permanent", "line": "Error: HTTP 402"}


def test_the_daemon_wakes_on_the_journal(box, journal):
    box.start()
    for _ in range(3):
        journal_file(journal, crash(time.time()))
    eventually(lambda: events(box) == [("firing", "loops/bot.service")])


def test_a_log_check_matches_the_journals_messages(box, journal):
    box.configure("[check.hit]\nkind = 'log'\njournal = 'journal'\npatterns = ['^Error: disk']")
    box.run("once")
    assert events(box) == []
    journal_file(journal, crash(time.time()))
    box.run("once")
    assert box.rows("history")[0]["cause"] == {"class": "resource", "line": "Error: disk full"}


def test_an_empty_journal_is_not_all_clear(box):
    (box.path / "journal").mkdir()
    box.configure('[check.loops]\nkind = "crashloop"\njournal = "journal"\nunknown_after = "0s"')
    box.run("once")
    assert events(box) == [("firing", "barkonce/check:loops")]


@pytest.fixture
def docker(box):
    return box.keep(Docker(box.path / "d.sock"))


def fail(container, times, said="Error: connect ECONNREFUSED 10.0.0.2:5432", code=1):
    for _ in range(times):
        container.say(said)
        container.die(code)
        container.start()


def test_only_restarts_by_policy_make_a_loop(box, docker):
    box.configure('[check.loops]\nkind = "crashloop"\ndocker = "d.sock"\nevery = "1h"')
    web, deployed, job = docker.run("web"), docker.run("deployed"), docker.run("job", policy="no")
    box.start()
    for _ in range(4):
        deployed.restart_by_hand()
    fail(job, 4)
    fail(web, 3)
    [event] = eventually(lambda: box.rows("history"))
    assert (event["alert"], event["cause"]["class"]) == ("loops/web", "transient")
    assert "ECONNREFUSED" in event["cause"]["line"]


def test_once_takes_each_event_once(box, docker):
    box.configure('[check.loops]\nkind = "crashloop"\ndocker = "d.sock"')
    web = docker.run("web")
    for _ in range(2):
        fail(web, 1)
        box.run("once")
    box.run("once")
    assert events(box) == []
    web.event("oom")
    fail(web, 1, "working", 137)
    box.run("once")
    assert box.rows("history")[0]["cause"]["class"] == "resource"


@pytest.mark.parametrize("tty", [False, True])
def test_output_is_followed_through_restarts_and_an_outage(box, docker, tty):
    check = "kind = 'log'\ndocker = 'd.sock'\ncontainers = ['web*']\npatterns = ['boom (?P<instance>\\d)$']\n"
    box.configure(f"[defaults]\nevery = '1h'\n[check.once]\n{check}[check.twice]\n{check}count = 2")
    web, other = docker.run("web", tty=tty), docker.run("other")
    daemon = box.start()
    other.say("boom 0")
    web.say("x" * (0 if tty else 16382) + "boom 1")
    fail(web, 1, "boom 2")
    web.say("boom 3")
    eventually(lambda: len(events(box)) == 3)
    docker.__exit__()
    eventually(lambda: "cannot see" in daemon.log)
    web.say("boom 4")
    docker.__enter__()
    eventually(lambda: len(events(box)) == 4)
    daemon.stop()
    docker.run("web-2").say("boom 5")
    box.run("once")
    assert events(box) == [("firing", f"once/{n}") for n in range(1, 6)]


@pytest.mark.parametrize("pattern", ["out of credit", "out\u00a0of credit"], ids=ascii)
def test_a_non_breaking_space_is_a_space_in_any_source_and_in_a_pattern(box, pattern):
    box.configure(f"[check.file]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['{pattern}']",
                  f"[check.journal]\nkind = 'log'\njournal = 'journal'\npatterns = ['{pattern}']")
    now, said = time.time(), "out\u00a0of\u00a0credit"
    box.write("app.log", syslog(now, "app[1]", said))
    (box.path / "journal").mkdir()
    journal_file(box.path / "journal/system.journal", exported(now, MESSAGE=said))
    box.run("once")
    assert box.states() == {"file": "firing", "journal": "firing"}


@pytest.mark.parametrize("daemon", [False, True])
def test_a_match_right_after_resolving_does_not_add_to_the_old_ones(box, daemon):
    box.configure("[check.errors]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['BAD']\ncount = 3",
                  "[check.next]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['more']")
    box.write("app.log", "")
    box.run("once")
    box.append("app.log", "BAD\n" * 3)
    box.run("once")
    if daemon:
        box.start()
    box.run("resolve", "errors")
    box.append("app.log", "BAD, once more\n")
    box.run("once")
    eventually(lambda: box.states()["next"] == "firing")
    assert box.states()["errors"] == "ok"
