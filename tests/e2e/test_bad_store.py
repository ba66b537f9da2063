"""A database that is full, read-only, damaged, deleted or not ours: barkonce still sends each alert once."""

import contextlib
import os
import sqlite3
import subprocess

import pytest

from harness import eventually
from scenes import QUICK, Switch, fill, minutes_from_now, small_disk, told, with_hook

STORE = "barkonce/store"
FAILURES = {
    "once": ("api", ["once"]),
    "report": ("job", ["report", "job", "--fail"]),
    "wrap": ("job", ["wrap", "job", "--", "false"]),
}


@pytest.fixture
def disk(box):
    if not box.keep(small_disk(box.path / "disk")):
        pytest.skip("only root can mount")
    return box.path / "disk"


def on_disk(box, *parts):
    hook = with_hook(box, *parts)
    box.write("barkonce.toml", (box.path / "barkonce.toml").read_text().replace("state.db", "disk/state.db"))
    return hook


def remount(disk, how):
    subprocess.run(["mount", "-o", f"remount,{how}", disk], check=True)


def spoil(disk, how):
    """Returns the repair."""
    if how == "full":
        fill(disk / "ballast")
        return (disk / "ballast").unlink
    remount(disk, "ro")
    return lambda: remount(disk, "rw")


@pytest.mark.parametrize("how", ["full", "read-only"])
@pytest.mark.parametrize("used_before", [True, False])
@pytest.mark.parametrize("command", FAILURES)
def test_a_disk_that_takes_no_writes_costs_one_more_message_an_hour(box, disk, command, used_before, how):
    alert, arguments = FAILURES[command]
    hook = on_disk(box, Switch(box, failing=True).config())
    minute = minutes_from_now()
    if used_before:
        box.run("report", "earlier", "--fail")
        hook.events.clear()
    mend = spoil(disk, how)
    for _ in range(5):
        box.run(*arguments, status=0 if command == "report" else 1)
    if used_before:
        box.run("report", "earlier", "--fail")
    assert sorted(told(hook, own=True)) == sorted([("firing", alert), ("firing", STORE)])
    assert box.states()[alert] == "firing"
    box.run(*arguments, status=None, at=minute(61))
    assert sorted(told(hook, own=True)[2:]) == sorted([("reminder", alert), ("reminder", STORE)])

    mend()
    box.run(*arguments, status=1 if command == "wrap" else 0, at=minute(62))
    assert len(hook.events) == 4 and box.states(at=minute(62))[STORE] == "ok"
    assert [row["type"] for row in box.rows("history", alert)] == ["firing", "reminder"]
    assert len(box.rows("history", "earlier")) == used_before
    assert not any((folder / "state.db").exists() for folder in box.spare_folders())


def test_a_daemon_starts_on_a_read_only_disk_and_returns_to_it(box, disk):
    api = Switch(box, failing=True)
    hook = on_disk(box, QUICK, api.config())
    box.run("once")
    mend = spoil(disk, "read-only")
    box.start().stop()
    daemon = box.start()
    box.run("report", "job", "--fail")
    assert "already running" in box.run("run", status=1).stderr
    mend()
    assert "already running" in box.run("run", status=1).stderr
    eventually(lambda: box.states()[STORE] == "ok")
    daemon.kill()
    box.run("once")
    assert told(hook, own=True) == [("firing", "api"), ("firing", STORE), ("firing", "job")]


def test_what_could_not_be_sent_from_a_full_disk_is_sent_later(box, disk):
    hook = on_disk(box)
    box.run("once")
    mend = spoil(disk, "full")
    hook.status = 401
    box.run("report", "job", "--fail")
    hook.status = None
    mend()
    box.run("test")
    assert told(hook) == [("firing", "job")]


def set_version(path, version):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {version}")


def foreign(path):
    for file in path.parent.glob("state.db*"):
        file.unlink()
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE recipes (name)")


@pytest.mark.parametrize(
    "change, words",
    [(lambda path: set_version(path, 999), "newer barkonce"), (foreign, "not a barkonce database")],
)
def test_a_database_that_is_not_ours_is_left_alone_while_alerts_go_on(box, change, words):
    api = Switch(box)
    hook = with_hook(box, QUICK, api.config())
    box.run("once")
    path = box.path / "state.db"
    change(path)
    before = path.read_bytes()
    api.fail()
    for command in (["once"], ["report", "job", "--fail"], ["status"], ["history"]):
        errors = box.run(*command, status=0 if "report" in command else 1).stderr
        assert words in errors and str(path) in errors
    daemon = box.start()
    api.pass_runs()
    daemon.stop()
    assert told(hook, own=True) == [("firing", STORE), ("firing", "api"), ("firing", "job")]
    assert words in hook.events[0]["summary"]
    assert path.read_bytes() == before


def test_what_happened_beside_a_newer_database_joins_it_after_the_upgrade(box):
    hook = with_hook(box)
    box.run("report", "before", "--fail")
    box.run("silence", "quiet", "1h")
    path = box.path / "state.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        [(version,)] = database.execute("PRAGMA user_version")
    set_version(path, 999)
    box.run("report", "during", "--fail")
    set_version(path, version)
    for name in ("before", "during", "quiet", "after"):
        box.run("report", name, "--fail")
    assert told(hook) == [("firing", "before"), ("firing", "during"), ("firing", "after")]
    assert [row["alert"] for row in box.rows("history", "--type", "firing")] == [
        "before", STORE, "during", "quiet", "after"]


def damage_page(name):
    def damage(path):
        with contextlib.closing(sqlite3.connect(path)) as database:
            [(page,)] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", [name])
            [(size,)] = database.execute("PRAGMA page_size")
        with path.open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(b"\xa5" * size)

    return damage


def bad_record(path):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE alerts SET verdict = 'perhaps'")


DAMAGES = {
    "an index": damage_page("events_by_time"),
    "the alerts": damage_page("alerts"),
    "the history": damage_page("events"),
    "a record": bad_record,
    "all but the header": lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(99000, b"\xa5")),
    "text": lambda path: path.write_text("not a database\n" * 100),
    "emptied": lambda path: os.truncate(path, 0),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:10000]),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("command", ["run", *FAILURES])
def test_a_damaged_database_is_set_aside_untouched(box, command, damage):
    api = Switch(box)
    hook = with_hook(box, QUICK, api.config())
    box.run("report", "earlier", "--fail")
    path = box.path / "state.db"
    DAMAGES[damage](path)
    before = path.read_bytes()
    api.fail()
    alert, arguments = FAILURES.get(command, FAILURES["once"])
    if command == "run":
        daemon = box.start()
        eventually(lambda: len(hook.events) == 3)
        daemon.stop()
    for _ in range(2):
        box.run(*arguments, status=1 if command == "wrap" else 0)
    assert sorted(told(hook, own=True)[1:]) == sorted([("firing", alert), ("firing", STORE)])
    [aside] = box.path.glob("state.db.damaged-*Z")
    # Only the owner reads the alerts, and by then `wrap` has added its dead letter.
    assert aside.read_bytes() == before or (command, damage) == ("wrap", "a record")
    assert any(str(aside) in event["summary"] and "is damaged" in event["summary"] for event in hook.events)


def test_the_rows_beside_a_damaged_page_are_kept(box):
    hook = with_hook(box, Switch(box, failing=True).config())
    box.run("once")
    box.run("wrap", "charge", "--key", "monday", "--", "true")
    damage_page("events")(box.path / "state.db")
    box.run("once")
    box.run("wrap", "charge", "--key", "monday", "--", "false")
    assert told(hook, own=True) == [("firing", "api"), ("firing", STORE)]


def test_a_job_with_a_key_that_cannot_be_run_pages(box):
    hook = with_hook(box)
    box.run("once")
    set_version(box.path / "state.db", 999)
    box.run("wrap", "charge", "--key", "monday", "--", "touch", "ran", status=1)
    assert told(hook) == [("firing", "charge")] and not (box.path / "ran").exists()


@pytest.mark.parametrize("files", ["state.db", "state.db-wal", "state.db-shm", "state.db*", "emptied"])
def test_a_database_that_is_deleted_under_the_daemon_is_written_again(box, files):
    api = Switch(box, failing=True)
    hook = with_hook(box, QUICK, api.config())
    daemon = box.start()
    eventually(lambda: hook.events)
    box.run("silence", "quiet", "1h")
    if files == "emptied":
        os.truncate(box.path / "state.db", 0)
    for file in box.path.glob(files):
        file.unlink()
    eventually(lambda: len(hook.events) == 2 and len(list(box.path.glob("state.db.[ls]ock"))) == 2)
    assert "already running" in box.run("run", status=1).stderr
    assert box.states() == {"api": "firing", STORE: "firing"}
    assert len(box.rows("silence")) == 1
    assert files == "emptied" or len(box.rows("history", "api")) == 1
    daemon.stop()
    box.run("once")
    assert told(hook, own=True) == [("firing", "api"), ("firing", STORE)]


def add_posted_alerts(box, count):
    """Each is a copy of the first alert."""
    with contextlib.closing(sqlite3.connect(box.path / "state.db")) as database, database:
        columns = ", ".join([row[1] for row in database.execute("PRAGMA table_info(alerts)")][3:])
        database.execute(f"""
            WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {count})
            INSERT INTO alerts SELECT NULL, 'Many/n=' || n, 'posted', {columns}
            FROM (SELECT * FROM alerts LIMIT 1), copies""")


def test_a_report_that_finds_no_room_is_told_of(box):
    hook = with_hook(box)
    box.run("report", "first", "--fail")
    add_posted_alerts(box, 499_998)
    box.run("report", "last", "--fail")
    for _ in range(2):
        assert "the limit" in box.run("report", "extra", "--fail", "-m", "disk full", status=1).stderr
    assert told(hook, own=True) == [("firing", "first"), ("firing", "last"), ("firing", "barkonce/limit")]
    assert "extra" in hook.events[-1]["summary"] and "disk full" in hook.events[-1]["summary"]


def test_a_report_beside_many_alerts_leaves_them_as_they_are(box):
    hook = with_hook(box, Switch(box, "uplink", failing=True).config(),
                     "[check.child]\nkind = 'push'\ndepends_on = ['uplink']\n")
    box.run("once")
    add_posted_alerts(box, 3000)
    for arguments in (["job", "--fail"], ["job", "--fail"], ["child", "--fail"], ["job", "--ok"]):
        box.run("report", *arguments)
    states = box.states()
    assert len(states) == 3003 and states["job"] == "ok"
    assert told(hook) == [("firing", "uplink"), ("firing", "job")]
    assert [row["held"] for row in box.rows("status", "child")] == ["dependency"]
