"""More files than descriptors, and a step past the limits on files and lines."""

import json
import os
import resource
import subprocess
import time

import pytest

from harness import BINARY, eventually
from loglines import exported, iso
from scenes import told, with_hook


def check(name, files, pattern="^boom (?P<instance>.+)"):
    return f"[check.{name}]\nkind = 'log'\nfiles = ['{files}']\npatterns = ['{pattern}']\nevery = '1h'\n"


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def reads_of(daemon):
    with open(f"/proc/{daemon.process.pid}/io") as file:
        return int(dict(line.split(": ") for line in file)["syscr"])


@pytest.mark.parametrize("checks", [1, 8, 100])
def test_two_hundred_files_with_sixty_four_descriptors(box, checks):
    logs = [box.write(f"logs/{n % checks}/{n}.log", f"started {n}\n") for n in range(200)]
    hook = with_hook(box, *(check(f"c{n}", f"logs/{n}/*.log") for n in range(checks)))
    box.run("once", preexec_fn=few_descriptors)
    daemon = box.start(preexec_fn=few_descriptors)
    for number, log in enumerate(logs):
        box.append(log, f"boom {number}\n")
    eventually(lambda: len(hook.events) >= 200, 120)
    assert sorted(told(hook, own=True)) == sorted(("firing", f"c{n % checks}/{n}") for n in range(200))
    assert "Too many open files" not in daemon.log


def test_idle_files_are_not_read_when_their_neighbour_is_written(box):
    logs = [box.write(f"logs/{n}.log", f"started {n}\n") for n in range(1000)]
    box.configure(check("hit", "logs/*.log"))
    box.run("once")
    daemon = box.start()

    def write(number):
        box.append(logs[number], f"boom {number}\n")
        eventually(lambda: f"hit/{number}" in box.states())

    write(0)
    before = reads_of(daemon)
    for number in range(990, 995):
        write(number)
    assert reads_of(daemon) - before < 200


def test_a_thousand_files_are_rotated_between_two_runs(box):
    logs = [box.write(f"logs/{n}.log", "started\n") for n in range(1000)]
    box.configure(check("hit", "logs/*.log"))
    box.run("once")
    for number in (0, 500, 999):
        box.append(logs[number], f"boom {number}\n")
    for log in logs:
        log.rename(f"{log}.1")
        log.write_text("started\n")
    box.run("once")
    assert sorted(box.states()) == ["hit/0", "hit/500", "hit/999"]


def test_one_file_too_many_is_a_gap_and_the_rest_are_read(box):
    logs = [box.write(f"logs/{n}.log", "") for n in range(10_001)]
    os.utime(logs[0], (1, 1))
    box.configure(check("hit", "logs/*.log"))
    box.start()
    eventually(box.states, 120)
    box.append(logs[5000], "boom 1\n")
    eventually(lambda: box.states() == {"barkonce/gap:hit": "firing", "hit/1": "firing"}, 120)
    assert "more than 10000 files" in box.rows("history", "barkonce/gap:hit")[0]["summary"]


def read_once(box, *writes):
    box.configure(check("hit", "app.log", "boom (?P<instance>\\d+) "))
    box.write("app.log", "")
    for text in ("", *writes):
        box.append("app.log", text)
        box.run("once")
    return sorted(box.states())


def test_all_of_a_long_line_is_searched(box):
    # The first cut falls inside the first match, and a run ends inside the second.
    first = "x" * (5 * 2**18 - 3) + "boom 1 " + "x" * 2_000_000 + "bo"
    assert read_once(box, first, "om 2 " + "x" * 2_000_000 + "boom 3 \n") == ["hit/1", "hit/2", "hit/3"]


def test_so_is_a_long_line_that_docker_wrote_in_parts(box):
    parts = ["x" * 16384] * 100 + ["boom 1 \n"]
    lines = (json.dumps({"log": part, "stream": "stdout", "time": iso(time.time())}) + "\n" for part in parts)
    assert read_once(box, "".join(lines)) == ["hit/1"]


def test_a_journal_entry_that_is_too_long_is_a_gap(box):
    entries = b"".join(exported(time.time(), MESSAGE=text) for text in ("x" * 2**21 + "boom 1 x", "boom 2 x"))
    assert read_once(box, entries) == ["barkonce/gap:hit", "hit/2"]


def test_files_are_still_read_when_inotify_has_no_watches_left(box):
    if subprocess.run(["unshare", "--user", "--map-root-user", "true"], capture_output=True).returncode:
        pytest.skip("it needs a user namespace")
    logs = [box.write(f"logs/{n}.log", f"started {n}\n") for n in range(20)]
    box.configure(check("hit", "logs/*.log"))
    box.run("once")
    # The limit holds only inside the new namespace.
    script = 'echo 5 > /proc/sys/user/max_inotify_watches && exec "$0" run -c "$1"'
    box.spawn("unshare", "--user", "--map-root-user", "sh", "-c", script, BINARY, box.config)
    for turn in (1, 2):
        for number, log in enumerate(logs):
            box.append(log, f"boom {turn}.{number}\n")
        eventually(lambda: len(box.states()) == 20 * turn)
