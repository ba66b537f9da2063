"""A new run that prints the same bytes is news, and a copy of a log in its own place is not."""

import contextlib
import os
import sqlite3
import subprocess
import time

import pytest

from harness import eventually

RUN = "Starting\nboom 1\n"
STAMPED = "".join(f"2020-01-02 03:04:{second:02} line of an earlier day\n" for second in range(30))


def watch(box, glob, daemon):
    check = f"kind = 'log'\nfiles = ['{glob}']\npatterns = ['boom (?P<instance>.+)']\nevery = '1h'\n"
    box.configure(f"[check.once]\n{check}[check.twice]\n{check}count = 2")
    box.run("once")
    if daemon:
        box.start()

    def expect(*alerts):
        if daemon:
            eventually(lambda: set(alerts) <= set(box.states()))
        else:
            box.run("once")
        assert {alert for alert in box.states() if "/" in alert} == set(alerts)

    return expect


@pytest.mark.parametrize("daemon", [False, True])
@pytest.mark.parametrize("noise", [0, 100])
@pytest.mark.parametrize("second", ["job-1.log", "job-2.log"])
def test_a_run_that_prints_the_same_again_is_news(box, daemon, noise, second):
    box.write("job-1.log", "")
    expect = watch(box, "job-*.log", daemon)
    text = "noise\n" * noise + RUN
    box.append("job-1.log", text)
    expect("once/1")
    box.append("job-0.log", "boom 0\n")
    expect("once/0", "once/1")
    # Emptying it first would race with the daemon's look.
    with open(os.open(box.path / second, os.O_WRONLY | os.O_CREAT), "w") as log:
        log.write(text)
    expect("once/0", "once/1", "twice/1")


def test_a_log_with_stamps_that_is_touched_is_not_read_again(box):
    log = box.write("app.log", "")
    expect = watch(box, "app.log", False)
    box.append(log, STAMPED + "boom 1\n")
    expect("once/1")
    log.touch()
    expect("once/1")


@pytest.mark.parametrize("daemon", [False, True])
@pytest.mark.parametrize("command", ["cat", "tail -n 2", "sed /:29/d"])
def test_a_log_that_is_replaced_by_a_version_of_itself_is_gone_on_with(box, daemon, command):
    log = box.write("app.log", "" if command == "cat" else STAMPED)
    expect = watch(box, "app.log", daemon)
    box.append(log, time.strftime("%F %T boom 1\n"))
    expect("once/1")
    version = subprocess.check_output([*command.split(), log], text=True)
    box.write("version", version + "boom 2\n").rename(log)
    expect("once/1", "once/2")


def test_shredding_an_archive_that_was_read_is_no_gap(box):
    log = box.write("app.log", "")
    expect = watch(box, "app.log", True)
    box.append(log, "boom 1\n")
    expect("once/1")
    archive = log.rename(f"{log}.1")
    box.append(log, "boom 2\n")
    expect("once/1", "once/2")
    subprocess.run(["shred", "-u", archive], check=True)
    box.append(log, "boom 3\n")
    expect("once/1", "once/2", "once/3")


def test_a_log_that_is_created_and_rotated_between_two_runs_is_read(box):
    box.write("other.log", "other\n")
    log = box.write("app.log", "started\n")
    expect = watch(box, "*.log", False)
    first = log.rename(f"{log}.1")
    expect()
    box.append(log, "boom 1\n")
    first.rename(f"{log}.2")
    log.rename(first)
    expect("once/1")


def test_a_crash_after_a_log_that_was_read_is_deleted_is_no_gap(box):
    box.write("var/other.log", "other\n")
    log = box.write("var/job.log", "started\n")
    expect = watch(box, "var/*.log", False)
    daemon = box.start()
    box.append(log, "boom 1\n")
    eventually(lambda: "once/1" in box.states())
    box.append("var/other.log", "boom 2\n")
    eventually(lambda: "once/2" in box.states())
    log.unlink()
    query = "SELECT * FROM checkpoints"
    with contextlib.closing(sqlite3.connect(box.path / "state.db")) as state:
        eventually(lambda: sum("rotated" in str(row) for row in state.execute(query)) == 2)
    daemon.kill()
    expect("once/1", "once/2")
