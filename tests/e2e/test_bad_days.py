"""The watchdog's own troubles: kills, and a full disk or a locked database under the daemon."""

import collections
import contextlib
import random
import resource
import sqlite3
import subprocess
import time

import pytest

from harness import BINARY, eventually
from scenes import QUICK, Switch, drained, fill, small_disk, told, with_hook


def test_two_hundred_kills_lose_nothing_and_resend_only_what_was_in_flight(box):
    hook = with_hook(
        box, "[check.feed]\nkind = 'log'\nfiles = ['feed.log']\npatterns = ['fault (?P<instance>\\d+)']"
    )
    box.write("feed.log", "")
    box.run("once")
    luck, written, kills = random.Random(9), range(800), range(200)
    for kill in kills:
        box.append("feed.log", "".join(f"fault {number}\n" for number in written[kill::200]))
        sent = len(hook.requests)
        daemon = subprocess.Popen([BINARY, "run", "-c", box.config], env=box.env, stderr=subprocess.DEVNULL)
        # Most kills land while messages are flowing, and the rest during start-up.
        deadline = time.monotonic() + 20
        while kill % 5 and len(hook.requests) == sent and time.monotonic() < deadline:
            time.sleep(0.0005)
        time.sleep(luck.uniform(0, 0.005 if kill % 5 else 0.03))
        daemon.kill()
        assert daemon.wait() == -9
    box.start()
    eventually(lambda: len({event["alert"] for event in list(hook.events)}) == len(written), timeout=120)
    drained(box)

    ids = [event["id"] for event in hook.events]
    assert len(set(ids)) == len(written) == len(box.rows("history", "--type", "firing"))
    copies = collections.Counter(ids)
    assert sum(copies.values()) - len(copies) <= len(kills)
    # With one request in flight at a time, a copy can only be of the last request before a kill.
    seen = set()
    for position, each in enumerate(ids):
        assert each not in seen or ids[position - 1] == each
        seen.add(each)


def pages_from_memory_and_catches_up(box, hook, api, mend):
    api.fail()
    eventually(lambda: len(hook.events) == 2)
    api.pass_runs(10)
    assert sorted(told(hook, own=True)) == [("firing", "api"), ("firing", "barkonce/store")]
    mend()
    eventually(lambda: box.states().get("barkonce/store") == "ok")
    assert [row["deliveries"][0]["state"] for row in box.rows("history", "api")] == ["delivered"]


@pytest.mark.parametrize("how", ["tmpfs", "file size limit"])
def test_a_full_disk(box, how):
    mounted = box.keep(small_disk(box.path / "disk"))
    if how == "tmpfs" and not mounted:
        pytest.skip("only root can mount; the file size limit stands in")
    api = Switch(box)
    hook = with_hook(box, QUICK, api.config())
    box.write("barkonce.toml", (box.path / "barkonce.toml").read_text().replace("state.db", "disk/state.db"))
    daemon = box.start()
    eventually(box.states)

    def limit(size):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    if how == "tmpfs":
        fill(box.path / "disk/ballast")
        pages_from_memory_and_catches_up(box, hook, api, (box.path / "disk/ballast").unlink)
    else:
        limit(4096)
        pages_from_memory_and_catches_up(box, hook, api, lambda: limit(resource.RLIM_INFINITY))
    daemon.kill()
    box.run("once")
    assert told(hook) == [("firing", "api")]


def test_a_backup_that_holds_the_write_lock(box):
    api = Switch(box)
    hook = with_hook(box, QUICK, api.config(), Switch(box, "healthy").config())
    box.start()
    eventually(lambda: len(box.states()) == 2)
    with contextlib.closing(sqlite3.connect(box.path / "state.db", isolation_level=None)) as backup:
        backup.execute("BEGIN IMMEDIATE")
        pages_from_memory_and_catches_up(box, hook, api, backup.rollback)


def test_the_database_and_the_socket_are_private(box):
    with_hook(box)
    box.start(umask=0)
    modes = {file.name: file.stat().st_mode & 0o777 for file in box.path.glob("state.db*")}
    assert "state.db.sock" in modes and set(modes.values()) == {0o600}


def test_a_database_deep_in_a_long_path_still_takes_orders(box):
    hook = with_hook(box)
    deep = "/".join(["a-rather-long-folder-name"] * 8)
    box.write("barkonce.toml", f"database = '{deep}/state.db'\n" + hook.config())
    box.start()
    box.run("report", "job", "--fail")
    eventually(lambda: hook.events)
