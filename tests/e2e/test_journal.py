"""Entries that the journal loses, on real journal files."""

import os
import resource
import time

import pytest

from harness import SANITIZED, eventually
from loglines import exported, journal_file

LOG = "[check.hit]\nkind = 'log'\njournal = 'journal'\npatterns = ['boom (?P<instance>\\w+)']\nevery = '1h'\n"
LOOPS = "[check.loops]\nkind = 'crashloop'\njournal = 'journal'\n"


def say(path, *messages, ahead=0, **fields):
    journal_file(path, b"".join(exported(time.time() + ahead, MESSAGE=text, **fields) for text in messages))


@pytest.fixture
def journal(box):
    (box.path / "journal").mkdir()
    path = box.path / "journal/system.journal"
    say(path, "one", "two")
    box.configure(LOG)
    return path


@pytest.mark.parametrize("daemon", [False, True])
def test_entries_that_are_vacuumed_unread_are_a_gap(box, journal, daemon):
    box.run("once")
    say(journal, "boom lost")
    say(box.path / "next.journal", "boom kept")
    journal.unlink()
    os.rename(box.path / "next.journal", journal)
    box.start() if daemon else box.run("once")
    eventually(lambda: box.states() == {"hit/kept": "firing", "barkonce/gap:hit": "firing"})


def test_rotation_is_no_gap_and_repeats_nothing(box, journal):
    box.configure(LOG, "count = 2")
    box.start()
    for number in range(3):
        say(journal, f"boom single{number}", f"boom {number}", f"boom {number}")
        eventually(lambda: f"hit/{number}" in box.states())
        journal.rename(journal.with_name(f"system@{number}.journal"))
    assert sorted(box.states()) == ["hit/0", "hit/1", "hit/2"]


@pytest.mark.parametrize("ahead", [0, -7200])
def test_a_reboot_with_a_journal_in_memory_is_no_gap_even_if_the_clock_is_then_behind(box, journal, ahead):
    box.run("once")
    journal.unlink()
    say(journal, "boom new", ahead=ahead, _BOOT_ID="cd" * 16)
    for _ in range(2):
        box.run("once", at=time.time() + ahead + 1)
    assert [event["alert"] for event in box.rows("history")] == ["hit/new"]


@pytest.mark.parametrize(
    "unit, sender, gaps",
    [
        ("chatty.service", "systemd-journald.service", ["hit"]),
        ("user@1000.service", "systemd-journald.service", ["hit", "loops"]),
        ("user@1000.service", "other.service", []),
    ],
)
def test_lines_that_journald_drops_are_a_gap_where_they_matter(box, journal, unit, sender, gaps):
    box.configure(LOG, LOOPS)
    notice = f"Suppressed 812 messages from {unit}"
    for _ in range(2):
        assert box.rows("history") == []
        say(journal, notice, SYSLOG_IDENTIFIER="systemd-journald", _SYSTEMD_UNIT=sender)
        box.run("once")
    assert sorted(box.states()) == [f"barkonce/gap:{check}" for check in gaps]


@pytest.mark.parametrize("step", [7200, -7200])
def test_an_entry_from_just_before_a_step_of_the_clock_is_live(box, journal, step):
    clock = box.write("clock", "+0")
    box.start(env=box.faked_clock(FAKETIME_TIMESTAMP_FILE=str(clock), FAKETIME_NO_CACHE="1"))
    say(journal, "boom before")
    eventually(lambda: "hit/before" in box.states())
    box.write("next", f"{step:+}").rename(clock)
    say(journal, "boom after")
    assert eventually(lambda: box.states().get("hit/after")) == "firing"


@pytest.mark.skipif(SANITIZED, reason="a sanitizer needs descriptors of its own")
def test_without_descriptors_no_file_is_passed_over(box, journal):
    box.configure(LOG, "unknown_after = '0s'")
    daemon = box.start()
    say(journal, "boom first")
    eventually(lambda: "hit/first" in box.states())
    pid = daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    say(journal.with_name("user-1000.journal"), "boom hidden")
    say(journal, "boom later")
    eventually(lambda: "Too many open files" in daemon.log)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    eventually(lambda: {"hit/hidden", "hit/later"} <= box.states().keys())
    assert "barkonce/gap:hit" not in box.states()
