"""The `log` check on real files: no line is missed and none counts twice."""

import gzip
import os
import random
import resource
import shutil
import time

import pytest

from harness import eventually
from loglines import iso


class Tail:
    """Each `boom N` line is an alert of its own, and a second sight of it raises `twice`."""

    def __init__(self, box, daemon, glob="app.log"):
        self.box = box
        self.log = box.path / "app.log"
        self.daemon = None
        self.as_daemon = daemon
        self.log.touch()
        check = f"kind = 'log'\nfiles = ['{glob}']\npatterns = ['^boom (?P<instance>.+)']\nevery = '1h'\n"
        box.configure(f"[check.once]\n{check}[check.twice]\n{check}count = 2")
        box.run("once")  # The first sight.
        self.resume()

    def pause(self):
        if self.daemon:
            self.daemon.kill()

    def resume(self):
        if self.as_daemon:
            self.daemon = self.box.start()
        else:
            self.box.run("once")

    def write(self, *names, to="app.log"):
        self.box.append(to, "".join(f"boom {name}\n" for name in names))

    def expect(self, *names):
        wanted = {f"once/{name}" for name in names}
        if self.as_daemon:
            eventually(lambda: wanted <= set(self.box.states()))
        else:
            self.box.run("once")
        assert {alert for alert in self.box.states() if alert.startswith(("once/", "twice/"))} == wanted


@pytest.fixture(params=["run app.log", "once app.log", "once app.log*", "run app.log*"])
def tail(box, request):
    command, glob = request.param.split()
    return Tail(box, command == "run", glob)


def test_rename_with_late_writes(tail):
    with tail.log.open("a", buffering=1) as old:
        tail.write(1)
        tail.expect(1)
        tail.log.rename(f"{tail.log}.1")
        tail.write(2)
        tail.expect(1, 2)
        old.write("boom 3\n")
        tail.expect(1, 2, 3)


def test_a_gap_between_rename_and_create(tail):
    tail.write(1)
    tail.log.rename(f"{tail.log}.1")
    tail.expect(1)
    tail.write(2, 3, 4)
    tail.expect(1, 2, 3, 4)


@pytest.mark.parametrize("regrowth", [1, 200])
def test_copy_and_truncate(tail, regrowth):
    tail.box.append("app.log", "noise\n" * 100)
    tail.write(1)
    tail.expect(1)
    tail.write(2)
    shutil.copy(tail.log, f"{tail.log}.1")
    tail.log.write_text("boom 3\n" + "other noise\n" * regrowth + "boom 4\n")
    tail.expect(1, 2, 3, 4)


def test_two_rotations_and_compression_while_down(tail):
    tail.write(1)
    tail.expect(1)
    tail.pause()
    tail.write(2)
    (tail.box.path / "app.log.2.gz").write_bytes(gzip.compress(tail.log.read_bytes()))
    tail.log.unlink()
    tail.write(3, to="app.log.1")
    tail.write(4)
    tail.resume()
    tail.expect(1, 2, 3, 4)


def test_a_line_split_across_writes_and_a_restart(tail):
    tail.box.append("app.log", "boom 1\nboom 错".encode()[:-1])
    tail.expect(1)
    tail.pause()
    tail.resume()
    tail.box.append("app.log", "错误\n".encode()[2:])
    tail.expect(1, "错误")


def test_a_fragment_at_rotation_is_a_line_of_its_own(tail):
    tail.box.append("app.log", "boom 1\nboom 2")
    tail.expect(1)
    tail.log.rename(f"{tail.log}.1")
    tail.write(3)
    tail.expect(1, 2, 3)


def test_other_content_in_the_same_inode(box):
    tail = Tail(box, daemon=False)
    tail.write(1, 2)
    tail.expect(1, 2)
    tail.log.write_text("boom 3\nboom 4\nboom 5\n")
    tail.expect(1, 2, 3, 4, 5)


def test_a_writer_that_does_not_append_leaves_a_hole(box):
    tail = Tail(box, daemon=False)
    with tail.log.open("w", buffering=1) as writer:
        writer.write("noise\n" * 400_000 + "boom 1\n")
        tail.expect(1)
        os.truncate(tail.log, 0)
        writer.write("boom 2\n")
    tail.expect(1, 2)


def test_the_same_words_after_a_rotation_are_news(box):
    tail = Tail(box, daemon=False, glob="app.log*")
    tail.write(1)
    tail.expect(1)
    tail.log.rename(f"{tail.log}.1")
    tail.write(1)
    box.run("once")
    assert box.states()["twice/1"] == "firing"


def test_a_copy_under_another_name_adds_only_its_own_lines(box):
    tail = Tail(box, daemon=True, glob="*app*.log")
    tail.write(1)
    tail.expect(1)
    shutil.copy(tail.log, box.path / "old-app.log")
    tail.write(2)
    tail.write(3, to="new-app.log")
    tail.expect(1, 2, 3)
    tail.write(4, to="old-app.log")
    tail.expect(1, 2, 3, 4)


def test_a_folder_that_appears_later(box):
    tail = Tail(box, daemon=True, glob="logs/*/app.log")
    box.write("logs/a/app.log", "boom 1\n")
    tail.expect(1)


def test_more_files_than_descriptors(box):
    for number in range(1100):
        box.write(f"logs/{number}.log", "noise\n" * (number % 2))
    tail = Tail(box, daemon=False, glob="logs/*.log")
    for number in (0, 500, 1099):
        tail.write(number, to=f"logs/{number}.log")
    box.run("once", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    assert sorted(box.states()) == ["once/0", "once/1099", "once/500"]


def test_an_endless_line_is_cut(box):
    tail = Tail(box, daemon=True)
    for _ in range(100):
        box.append("app.log", b"x" * 1_000_000)
    box.append("app.log", "boom 0\nboom 1\n")
    tail.expect(1)


def test_a_pipe_with_one_writer_after_another(box):
    os.mkfifo(box.path / "pipe")
    # One check only: a pipe gives each line to just one of its readers.
    box.configure("[check.it]\nkind = 'log'\nfiles = ['pipe']\npatterns = ['^boom (?P<instance>.+)']")
    box.start()
    for count in (1, 2):
        box.append("pipe", f"boom {count}\n")
        eventually(lambda: f"it/{count}" in box.states())


@pytest.mark.parametrize("seed", range(3))
def test_random_writes_and_rotations(box, seed):
    chance = random.Random(seed)
    tail = Tail(box, daemon=False, glob=chance.choice(["app.log", "app.log*"]))
    written = 0
    for step in range(40):
        action = chance.choice(["write", "write", "write", "read", "rename", "copytruncate", "compress"])
        archive = box.path / f"app.log.{step}"
        if action == "write":
            written += 1
            box.append("app.log", f"noise {written}\n" * chance.choice([0, 1, 50]) + f"boom {written}\n")
        elif action == "read":
            box.run("once")
        elif action == "rename":
            tail.log.rename(archive)
            tail.log.touch()
        elif action == "compress":
            (box.path / f"{archive.name}.gz").write_bytes(gzip.compress(tail.log.read_bytes()))
            tail.log.unlink()
            tail.log.touch()
        else:
            shutil.copy(tail.log, archive)
            os.truncate(tail.log, 0)
    tail.expect(*range(1, written + 1))


def configure(box, more=""):
    box.configure(
        f"[check.hit]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['boom']\nrecover_after = '0s'\n{more}"
    )


def events(box):
    return [event["type"] for event in box.rows("history")]


def test_on_first_sight_only_what_is_going_on_pages(box):
    configure(box)
    box.write("app.log", f"{iso(time.time() - 7 * 86400)} boom\nboom without a time\n")
    box.run("once")
    assert box.states() == {"hit": "ok"}
    (box.path / "state.db").unlink()
    box.append("app.log", f"{iso(time.time() - 60)} boom\n")
    box.run("once")
    assert events(box) == ["firing"]


def test_a_fault_between_two_runs_is_told_as_over(box):
    configure(box)
    box.write("app.log", "")
    box.run("once", at=time.time() - 7200)
    box.append("app.log", f"{iso(time.time() - 3600)} boom\n")
    box.run("once")
    assert events(box) == ["firing", "recovered"]


def test_it_is_ok_when_the_window_runs_out(box):
    configure(box, "window = '500ms'\nevery = '1h'")
    box.write("app.log", "")
    box.start()
    eventually(box.states)
    box.append("app.log", "boom\n")
    eventually(lambda: events(box) == ["firing", "recovered"])


def test_with_clear_patterns_only_they_clear(box):
    configure(box, "clear_patterns = ['boom is over']")
    box.write("app.log", "")
    box.run("once")
    box.append("app.log", "boom\n")
    box.run("once")
    box.run("once", at=time.time() + 1800)
    assert box.states() == {"hit": "firing"}
    box.append("app.log", "boom is over\n")
    box.run("once", at=time.time() + 1900)
    assert events(box) == ["firing", "recovered"]


def test_a_log_that_cannot_be_read_is_no_recovery(box):
    configure(box)
    log = box.write("app.log", f"{iso(time.time())} boom\n")
    box.run("once")
    log.unlink()
    box.run("once", at=time.time() + 1000)
    assert box.states()["hit"] == "unknown"
    assert events(box) == ["firing"]


def test_a_yearless_stamp_read_on_new_years_day(box):
    configure(box)
    box.write("app.log", "Dec 31 23:59:00 box app: boom\n")
    box.run("once", at=1_830_297_660)
    assert box.rows("history")[0]["since"] == "2027-12-31T23:59:00.000Z"


def test_no_secret_of_a_quoted_line_is_stored(box):
    configure(box)
    box.write("app.log", f"{iso(time.time())} boom: Authorization: Bearer abcdefgh12345678secret\n")
    printed = box.run("once").stdout
    assert "Bearer ***" in printed
    assert not any(b"12345678secret" in file.read_bytes() for file in box.path.glob("state.db*"))


def test_bad_settings_are_named(box):
    box.configure("[check.hit]\nkind = 'log'\npatterns = ['(unclosed']")
    errors = box.run("validate", status=78).stderr
    assert "barkonce.toml:4" in errors and "missing )" in errors and "nothing to read" in errors
