"""A line was written after barkonce last looked at its file, whatever its stamp says."""

import json
import os
import time

import pytest

from doubles import Telegram
from harness import eventually
from loglines import exported, iso, systemd_turn
from scenes import Supervisord, drained

HOUR = 3600
ZONES = {"UTC-8": "PST8", "UTC": "UTC", "UTC+8": "CST-8"}


def zoneless(at):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at))


FORMS = {
    "zoneless": lambda at, text: f"{zoneless(at)} {text}\n",
    "yearless": lambda at, text: time.strftime("%b %e %H:%M:%S", time.gmtime(at)) + f" box app: {text}\n",
    "json": lambda at, text: json.dumps({"date": iso(at), "message": text}) + "\n",
    "json-file": lambda at, text: json.dumps({"log": text + "\n", "time": iso(at)}) + "\n",
    "export": lambda at, text: exported(at, MESSAGE=text).decode(),
}
line = FORMS["zoneless"]


def watch(box, more="", zone="UTC", at=None, files="app.log"):
    box.env["TZ"] = ZONES[zone]
    box.configure(f"[check.hit]\nkind = 'log'\nfiles = ['{files}']\npatterns = ['boom']\n{more}")
    log = box.write("app.log", "")
    box.run("once", at=at)
    return log


def outcome(box):
    return [event["type"] for event in box.rows("history")]


@pytest.mark.parametrize("zone", ZONES)
def test_a_live_loop_that_is_logged_in_utc_pages_once(box, zone):
    box.env["TZ"] = ZONES[zone]
    telegram = box.keep(Telegram())
    supervisor = Supervisord(box, gateway="echo 'Error: 402 Insufficient credits'; exit 1")
    box.configure(telegram.config(digest="0s"), supervisor.config())
    supervisor.log.touch()
    box.run("once")
    daemon = box.start()
    box.spawn("supervisord", *supervisor.control[1:], env={"TZ": "UTC"})
    eventually(lambda: telegram.messages, timeout=60)
    drained(box)
    daemon.kill()
    supervisor.pass_starts("gateway", 1)
    daemon = box.start()
    supervisor.pass_starts("gateway", 2)
    daemon.stop()
    [message] = telegram.messages
    assert "gateway is crash-looping" in message.text and "402 Insufficient credits" in message.text
    assert outcome(box) == ["firing"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("error", [-5.5 * HOUR, 8 * HOUR, -400 * 24 * HOUR])
def test_new_lines_are_live_whatever_their_stamps(box, form, error):
    watch(box)
    for _ in range(2):
        box.append("app.log", FORMS[form](time.time() + error, "boom"))
        box.run("once")
    assert outcome(box) == ["firing"]


def test_a_clock_that_steps_under_the_daemon(box):
    watch(box, "count = 2")
    clock = box.write("clock", "+0")
    box.start(env=box.faked_clock(FAKETIME_TIMESTAMP_FILE=str(clock), FAKETIME_NO_CACHE="1"))
    box.write("later", "+7200").replace(clock)
    box.append("app.log", line(time.time(), "boom") * 2)
    assert eventually(lambda: outcome(box)) == ["firing"]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("gap, loops", [(5, True), (1200, False), (4 * HOUR, False), (24 * HOUR, False)])
def test_the_gaps_between_stamps_are_kept(box, zone, gap, loops):
    box.env["TZ"] = ZONES[zone]
    box.configure("[check.loops]\nkind = 'crashloop'\nfiles = ['syslog']")
    box.write("syslog", "")
    box.run("once")
    turns = "".join(systemd_turn("bot", time.time() - gap * (3 - n), n) for n in range(4))
    box.append("syslog", turns.replace("+00:00", ""))
    box.run("once")
    assert outcome(box) == ["firing"] * loops


@pytest.mark.parametrize("error", [-8 * HOUR, -HOUR, 8 * HOUR])
def test_two_clocks_in_one_file(box, error):
    watch(box, "count = 3")
    now = time.time()
    box.append("app.log", (line(now + error, "boom") + line(now, "fine")) * 3)
    box.run("once")
    assert outcome(box) == ["firing"]


@pytest.mark.parametrize("zone", ZONES)
def test_a_fault_that_came_and_went_is_still_over(box, zone):
    now = time.time()
    log = watch(box, zone=zone, at=now - 3 * HOUR)
    box.append("app.log", line(now - 2 * HOUR, "boom"))
    log.rename(f"{log}.1")
    box.append("app.log", line(now, "fine"))
    box.run("once")
    assert outcome(box) == ["firing", "recovered"]


def test_the_last_write_dates_lines_of_an_unknown_clock(box):
    now = time.time()
    log = watch(box, at=now - 3 * HOUR)
    box.append("app.log", line(now - 100 * HOUR, "boom"))
    os.utime(log, (now - HOUR, now - HOUR))
    box.run("once")
    assert outcome(box) == ["firing", "recovered"]


def test_a_run_that_finds_nothing_is_a_look_too(box):
    now = time.time()
    watch(box, at=now - 10 * HOUR)
    box.run("once")
    box.append("app.log", line(now - 5 * HOUR, "boom"))
    box.run("once")
    assert outcome(box) == ["firing"]


@pytest.mark.parametrize("moved_in, events", [(False, ["firing"]), (True, ["firing", "recovered"])])
def test_a_file_that_appears_later(box, moved_in, events):
    watch(box, files="*.log")
    stamp = time.time() - 5 * HOUR
    later = box.write("later.log", line(stamp, "boom"))
    if moved_in:
        os.utime(later, (stamp, stamp))
    box.run("once")
    assert outcome(box) == events


def test_a_backlog_of_several_slices_is_moved_as_one(box):
    now = time.time()
    watch(box, "count = 2", at=now - 6 * HOUR)
    for minutes in range(300, -1, -20):
        at = now - 30 * HOUR - minutes * 60
        box.append("app.log", line(at, "boom") + line(at, "x" * 2000) * 1200)
    box.run("once")
    assert outcome(box) == []
    box.append("app.log", line(now - 30 * HOUR, "boom"))
    box.run("once")
    assert outcome(box) == ["firing"]


@pytest.mark.parametrize("turns_per_look", [1, 4])
def test_a_loop_in_one_zone_between_lines_of_another(box, turns_per_look):
    box.configure("[check.loops]\nkind = 'crashloop'\nfiles = ['syslog']")
    box.write("syslog", "")
    box.run("once")
    for n in range(1, 5):
        box.append("syslog", systemd_turn("bot", time.time() - 8 * HOUR, n) + f"{iso(time.time())} fine\n")
        if n % turns_per_look == 0:
            box.run("once")
    assert outcome(box) == ["firing"]


@pytest.mark.parametrize("count, messages", [(3, ["boom"] * 5), (1, ["boom", "fine"])])
@pytest.mark.parametrize("age", [0, 300 * 24 * HOUR])
def test_a_new_match_is_no_older_than_the_last_look(box, count, messages, age):
    watch(box, f"count = {count}")
    first = time.time() - age - (len(messages) - 1) * HOUR
    box.append("app.log", "".join(FORMS["json"](first + n * HOUR, text) for n, text in enumerate(messages)))
    box.run("once")
    assert outcome(box) == ["firing"]


def first_sight(box, check, text, written):
    box.env["TZ"] = ZONES["UTC-8"]
    box.configure(f"[check.hit]\nfiles = ['app.log']\n{check}")
    os.utime(box.write("app.log", text), (written, written))
    box.run("once")
    return outcome(box)


@pytest.mark.parametrize("error", [0, 5 * HOUR, -8 * HOUR + 300])
@pytest.mark.parametrize("gap, age, loops", [(3 * HOUR, HOUR, False), (1200, 0, False), (5, 0, True)])
def test_a_loop_with_stamps_in_the_future_on_first_sight(box, error, gap, age, loops):
    last = time.time() - age
    turns = "".join(systemd_turn("bot", last + error - gap * (3 - n), n) for n in range(4))
    assert first_sight(box, "kind = 'crashloop'", turns.replace("+00:00", ""), last) == ["firing"] * loops


@pytest.mark.parametrize("age, events", [(4 * HOUR, []), (0, ["firing"])])
def test_an_error_in_utc_on_first_sight(box, age, events):
    last = time.time() - age
    assert first_sight(box, "kind = 'log'\npatterns = ['boom']", line(last, "boom"), last) == events


def test_one_stamp_in_the_future_hides_no_live_loop_on_first_sight(box):
    now = time.time()
    turns = "".join(systemd_turn("bot", now - 5 * (3 - n), n) for n in range(4))
    assert first_sight(box, "kind = 'crashloop'", f"{turns}{iso(now + 2 * HOUR)} fine\n", now) == ["firing"]
