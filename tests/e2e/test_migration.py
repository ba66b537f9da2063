"""Databases that released versions wrote open whole, and their migration is atomic."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import time

import pytest

from doubles import Webhook
from harness import BINARY, DATA, eventually, free_port
from listening import TOKEN, Listening
from scenes import fill, small_disk, told, with_hook

RELEASED = DATA / "released"
WRITTEN = 1798858800  # When schema-1-busy.sqlite was begun: 2027-01-02T03:00:00Z.
LATER = WRITTEN + 81  # Just after its last write. The breaker of its channel is open for 29 s more.


class Scene:
    """The configuration with which schema-1-busy.sqlite was written."""

    def __init__(self, box, database="state.db"):
        self.hook, self.pager = box.keep(Webhook()), box.keep(Webhook())
        self.port = free_port()
        box.write("barkonce.toml", "\n".join([
            f'database = "{database}"\nhost = "vps-1"',
            '[defaults]\nnotify = ["hook"]\nrecover_after = "0s"\nnotify_recovery = true',
            self.hook.config("hook", retry={"base": "10ms"}),
            self.pager.config("pager", fallback="hook"),
            '[check.two-routes]\nkind = "push"\nnotify = ["hook", "pager"]',
            "[check.app]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['fault (?P<instance>\\d+)']",
            f'[listen]\naddress = "127.0.0.1:{self.port}"\ntoken = "{TOKEN}"']))

    def api(self):
        api = Listening.__new__(Listening)
        api.port = self.port
        return api


def views(box):
    commands = ["status", "status --channels", "history", "outbox", "dead", "silence"]
    return {command: box.rows(*command.split(), at=LATER) for command in commands}


def posted_view(api):
    fields = ["labels", "annotations", "generatorURL", "startsAt", "endsAt", "fingerprint"]
    return [{name: each[name] for name in fields} for each in api.alerts("filter=alertname=Hot")]


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql).fetchall()


def version(path):
    return query(path, "PRAGMA user_version")[0][0]


def install(box, folder=""):
    """Puts the busy database in place, as if its log had always been in this box."""
    path = shutil.copy(RELEASED / "schema-1-busy.sqlite", box.path / folder / "state.db")
    query(path, f"UPDATE notes SET value = replace(value, '/srv/example', '{box.path}')")
    box.write("app.log", "started\nfault 1\n")
    return path


def migrate(box):
    """This command becomes the owner, is refused, and sends nothing."""
    assert "no alert" in box.run("ack", "absent", at=LATER, status=1).stderr


@pytest.fixture
def expected():
    """What the released program printed about schema-1-busy.sqlite."""
    return json.loads((RELEASED / "schema-1-busy.json").read_text())


def test_the_small_database_of_schema_1_opens_whole(box):
    hook = with_hook(box, give_up_after="36500d")
    shutil.copy(RELEASED / "schema-1.sqlite", box.path / "state.db")
    assert box.states() == {"backup": "firing", "export": "firing", "sync": "ok"}
    assert [row["held"] for row in box.rows("status", "backup")] == ["ack"]
    assert [row["type"] for row in box.rows("history", "sync")] == ["firing", "recovered"]
    assert [row["alerts"] for row in box.rows("silence")] == ["test/*"]
    assert [row["alert"] for row in box.rows("outbox")] == ["export"]
    box.run("wrap", "sync", "--key", "monday", "--", "false")
    box.run("test")
    assert told(hook) == [("firing", "export")]


def test_reading_changes_nothing_and_all_reads_the_same_after_the_migration(box, expected):
    Scene(box)
    path = install(box)
    del expected["api"]
    assert {row["state"] for event in expected["history"] for row in event["deliveries"]} >= {
        "delivered", "waiting", "dead", "failed"}
    assert views(box) == expected
    assert version(path) == 1
    migrate(box)
    assert version(path) == 2
    migrated = views(box)
    # Whoever becomes the owner sees that the channels now have other ports, which closes their breakers.
    assert [row["last_delivery"] for row in migrated.pop("status --channels")] == [
        row["last_delivery"] for row in expected.pop("status --channels")]
    assert migrated == expected


def test_work_goes_on_where_the_released_program_stopped(box, expected):
    scene = Scene(box)
    install(box)
    box.append("app.log", "fault 2\n")
    box.start(env=box.faked_clock(FAKETIME=f"{LATER - time.time():+.3f}"))
    eventually(lambda: ("firing", "app/2") in told(scene.hook))
    assert posted_view(scene.api()) == expected["api"]
    box.run("report", "backup", "--fail")
    box.run("report", "test/other", "--fail")
    box.run("report", "two-routes", "--ok")
    box.run("wrap", "nightly", "--key", "monday", "--", "touch", "ran-again")
    eventually(lambda: ("recovered", "two-routes") in told(scene.hook))
    assert sorted(told(scene.hook)) == [
        ("firing", "app/2"), ("firing", "export"), ("recovered", "two-routes")]
    assert told(scene.pager) == [] and not (box.path / "ran-again").exists()
    [dead] = [row for row in box.rows("dead") if row["alert"] == "refused"]
    box.run("dead", "retry", dead["id"])
    eventually(lambda: ("recovered", "refused") in told(scene.hook))
    assert dead["id"] in [event["id"] for event in scene.hook.events]


def test_a_kill_at_any_moment_leaves_one_whole_schema_or_the_other(box):
    Scene(box)
    path = install(box)
    for table, key in [("events", "sequence"), ("parcels", "event")]:
        columns = [f"{name} + 1000 * n" if name == key else name
                   for _, name, *_ in query(path, f"PRAGMA table_info({table})")]
        query(path, f"""INSERT INTO {table}
            WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 100000)
            SELECT {", ".join(columns)} FROM (SELECT * FROM {table} LIMIT 1), copies""")
    [(events, last)] = query(path, "SELECT count(*), max(sequence) FROM events")
    schema = query(path, "SELECT sql FROM sqlite_schema")
    log = path.with_name("state.db-wal")
    kills = 0
    # The log grows as the migration writes, so each kill lands later in it than the one before.
    while version(path) == 1:
        assert query(path, "SELECT sql FROM sqlite_schema") == schema
        process = subprocess.Popen(
            [BINARY, "ack", "-c", box.config, "absent"], env=box.env, stderr=subprocess.DEVNULL)
        while process.poll() is None and (not log.exists() or log.stat().st_size <= kills * 300_000):
            pass
        process.kill()
        kills += process.wait() < 0
    assert kills > 1
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert query(path, f"SELECT count(*) FROM events WHERE sequence <= {last}") == [(events,)]
    assert len(box.rows("silence", at=LATER)) == 2


def test_a_damaged_database_of_schema_1_is_salvaged(box, expected):
    Scene(box)
    path = install(box)
    [(page,)] = query(path, "SELECT rootpage FROM sqlite_schema WHERE name = 'events_by_time'")
    [(size,)] = query(path, "PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)
    migrate(box)
    assert version(path) == 2
    assert [row for row in box.rows("history") if row["alert"] != "barkonce/store"] == expected["history"]


def test_a_disk_too_full_for_the_migration_repeats_no_alert(box):
    disk = box.path / "disk"
    if not box.keep(small_disk(disk)):
        pytest.skip("this machine cannot mount a small disk")
    scene = Scene(box, "disk/state.db")
    path = install(box, "disk")
    box.run("status", at=LATER)
    fill(disk / "filler")
    box.run("report", "two-routes", "--fail", at=LATER)
    box.run("report", "fresh", "--fail", at=LATER)
    assert told(scene.hook) == [("firing", "export"), ("firing", "fresh")]
    (disk / "filler").unlink()
    box.run("report", "fresh", "--fail", at=LATER)
    assert version(path) == 2 and len(told(scene.hook)) == 2
