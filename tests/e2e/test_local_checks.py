"""The checks of this machine: command, nagios, disk, memory, file and process."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from doubles import toml_section
from harness import eventually
from probing import look

PLUGINS = "/usr/lib/nagios/plugins"


def is_alive(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def pids(box):
    file = box.path / "pids"
    return file.read_text().split() if file.exists() else []


@pytest.mark.parametrize("command, state, words", [
    (["true"], "ok", "exit 0"),
    ("echo fine; echo 'Error: 402 no credit' >&2; echo bye; exit 3", "firing",
     "exit 3: Error: 402 no credit"),
    ("echo 3 files left; exit 1", "firing", "exit 1: 3 files left"),
    ("kill -SEGV $$", "firing", "SIGSEGV"),
    (["no-such-program"], "unknown", "No such file"),
    ("no-such-program --help", "unknown", "not found"),
    ("exit 127", "firing", "exit 127"),
    ("head -c 300000000 /dev/zero; echo; echo 'Error: at the end'; exit 1", "firing", "Error: at the end"),
    ("sleep 5 & exit 0", "ok", "exit 0"),
    ("cat", "ok", "exit 0"),
])
def test_a_command_is_judged(box, hook, command, state, words):
    row = look(box, hook, kind="command", command=command, timeout="4s" if "sleep" in command else "60s")
    assert row["state"] == state and words in row["summary"]


def test_a_command_inherits_nothing_that_it_should_not(box, hook):
    box.env["NOTIFY_SOCKET"] = str(box.path / "notify")
    look(box, hook, kind="command",
         command="exec > seen; env; grep ^Sig /proc/self/status; ls -m /proc/self/fd")
    seen = (box.path / "seen").read_text()
    assert "NOTIFY_SOCKET" not in seen and seen.endswith("\n0, 1, 2, 3\n")
    masks = dict(line.split(":\t") for line in seen.splitlines() if line.startswith("Sig"))
    assert int(masks["SigIgn"], 16) & 0x7FFFFFFF == int(masks["SigBlk"], 16) == 0


FAMILY = """trap '' TERM; echo $$ >> pids
    sleep 60 & echo $! >> pids
    env -i setsid sleep 60 & echo $! >> pids
    (setsid sleep 60 & echo $! >> pids)
    yes"""


def test_a_command_that_floods_and_never_ends_times_out_and_leaves_nothing(box, hook):
    box.configure(hook.config(),
                  toml_section("check.it", kind="command", command=FAMILY, every="100ms", timeout="1s"))
    daemon = box.start()
    eventually(lambda: len(pids(box)) >= 8 and hook.events)
    assert hook.events[0]["summary"].startswith("timed out after 1 s")
    assert not any(map(is_alive, pids(box)[:4]))
    daemon.stop()
    eventually(lambda: not any(map(is_alive, pids(box))))


@pytest.mark.parametrize("command, state, severity, words", [
    (["check_dummy", "0", "fine"], "ok", None, "OK: fine"),
    (["check_dummy", "1", "CRITICAL in words only"], "firing", "warning", "WARNING: CRITICAL in words only"),
    (["check_dummy", "2", "down"], "firing", "critical", "CRITICAL: down"),
    (["check_dummy", "3", "puzzled"], "unknown", None, "puzzled"),
    (["check_load", "-w", "999", "-c", "9999"], "ok", None, "load average"),
    (["check_file_age", "-f", "absent"], "firing", "critical", "File not found"),
    (["check_absent"], "unknown", None, "No such file"),
])
def test_a_nagios_plugin_is_judged_by_its_exit(box, hook, command, state, severity, words):
    row = look(box, hook, kind="nagios", command=[f"{PLUGINS}/{command[0]}", *command[1:]])
    assert row["state"] == state and words in row["summary"] and "|" not in row["summary"]
    assert [event["severity"] for event in hook.events] == ([severity] if severity else [])


def test_disk_agrees_with_df(box, hook):
    printed = subprocess.check_output(["df", "--output=pcent,ipcent", box.path], text=True).split()[2:]
    used = max(int(figure.strip("%-") or 0) for figure in printed)
    assert look(box, hook, kind="disk", path=".", critical=min(used + 1, 99.99))["state"] == "ok"
    assert look(box, hook, kind="disk", path=".", critical=f"{max(used - 2, 0)}%")["state"] == "firing"
    assert hook.events[0]["cause"]["class"] == "resource"


def test_disk_finds_the_mounts_and_says_what_it_cannot_see(box, hook):
    box.configure(hook.config(), toml_section("check.all", kind="disk"),
                  toml_section("check.one", kind="disk", path="absent"))
    box.run("once")
    assert "all//" in box.states() and box.states()["one"] == "unknown"


def test_memory_has_levels_and_names_the_largest_process(box, hook):
    assert look(box, hook, kind="memory", critical=99.99)["state"] == "ok"
    look(box, hook, kind="memory", warning=0.01, critical=99.99)
    assert hook.events[0]["severity"] == "warning" and "Largest process" in hook.events[0]["cause"]["line"]


@pytest.mark.parametrize("settings, state, words", [
    ({"path": "old.tar"}, "ok", "old.tar"),
    ({"path": "absent"}, "firing", "does not exist"),
    ({"path": "absent", "exists": False}, "ok", "does not exist"),
    ({"path": "*.tar", "exists": False}, "firing", "exists"),
    ({"path": "old.tar", "max_age": "1d"}, "firing", "age"),
    ({"path": "*.tar", "max_age": "1d"}, "ok", "new[1].tar"),
    ({"path": "new[1].tar", "min_size": "1kB"}, "ok", "new[1].tar"),
    ({"path": "new[1].tar", "min_size": "1 KiB"}, "firing", "1000 B, below 1.0 KiB"),
    ({"path": "new[1].tar", "max_size": 999}, "firing", "above 999 B"),
    ({"path": "loop"}, "unknown", "symbolic links"),
])
def test_a_file_is_judged(box, hook, settings, state, words):
    os.utime(box.write("old.tar", ""), (0, time.time() - 2 * 86400))
    box.write("new[1].tar", "x" * 1000)
    (box.path / "loop").symlink_to("loop")
    row = look(box, hook, kind="file", **settings)
    assert row["state"] == state and words in row["summary"]


@pytest.mark.parametrize("way", ["name", "pattern", "pid_file"])
def test_a_process_is_found_until_it_ends(box, hook, way):
    name = f"a (b) {os.getpid()} with a long name"
    process = box.spawn(shutil.copy("/bin/sleep", box.path / name), "600")
    box.write("it.pid", f"{process.pid}\r\n")
    settings = {way: {"name": name, "pattern": rf"\) {os.getpid()} with.* 600$", "pid_file": "it.pid"}[way]}
    assert look(box, hook, kind="process", **settings)["state"] == "ok"
    process.kill()
    eventually(lambda: not is_alive(process.pid))
    assert look(box, hook, kind="process", **settings)["summary"].startswith("No process")


def test_processes_are_counted(box, hook):
    for _ in range(2):
        box.spawn("sleep", f"600.{os.getpid()}")
    pattern = rf"^sleep 600\.{os.getpid()}$"
    assert look(box, hook, kind="process", pattern=pattern, min=2, max=2)["state"] == "ok"
    assert "more than 1" in look(box, hook, kind="process", pattern=pattern, max=1)["summary"]


@pytest.mark.parametrize("settings, words", [
    ({"kind": "disk", "warning": 95, "critical": 90}, "before the critical"),
    ({"kind": "memory", "critical": 150}, "percentage"),
    ({"kind": "file", "path": "a", "max_size": "1,5 GB"}, "must be a size"),
    ({"kind": "process"}, "name"),
    ({"kind": "process", "pattern": "("}, "RE2"),
    ({"kind": "tcp", "address": "db.example"}, "a host and a port"),
    ({"kind": "http", "url": "example.org"}, "must be a URL"),
    ({"kind": "http", "url": "http://a.example", "expect": {"min": 1}}, "json"),
    ({"kind": "http", "url": "http://a.example", "expect": {"json": "data.left"}}, "JSON pointer"),
    ({"kind": "heartbeat"}, "cron"),
    ({"kind": "heartbeat", "cron": "0 24 * * *"}, "hour"),
    ({"kind": "heartbeat", "cron": "0 0 30 feb *"}, "never comes"),
    ({"kind": "heartbeat", "cron": "@daily", "timezone": "Berlin"}, "Europe/Berlin"),
    ({"kind": "systemd", "units": ["my app"]}, "name of a unit"),
    ({"kind": "psuh"}, '"push"'),
])
def test_a_bad_setting_is_explained(box, settings, words):
    box.configure(toml_section("check.bad", **settings))
    assert words in box.run("validate", status=78).stderr


@pytest.mark.parametrize("settings", [
    {"kind": "file", "path": "ledger"},
    {"kind": "process", "name": "ledger"},
    {"kind": "nagios", "command": "echo the ledger is locked; exit 2"},
    {"kind": "command", "command": "echo ledger: connection refused; exit 1"},
], ids=lambda settings: settings["kind"])
def test_cause_rules_hold_for_every_kind(box, settings):
    box.configure(toml_section("check.it", **settings),
                  "[[cause]]\npattern = 'ledger'\nclass = 'permanent'\nadvice = 'Call accounts.'")
    assert box.run("once").stdout.count("Call accounts.") == 1
    [event] = box.rows("history")
    assert event["cause"]["class"] == "permanent" and "ledger" in event["cause"]["line"]
