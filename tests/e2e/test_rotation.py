"""Beside the real logrotate: every line is read once, and what is out of reach is told as a gap."""

import glob
import gzip
import os
import signal
import subprocess
import time

import pytest

from harness import eventually

CHECK = "kind = 'log'\npatterns = ['^boom (?P<instance>.+)']\nevery = '1h'\n"
PACKERS = {"gzip": ".gz", "xz": ".xz", "zstd": ".zst", "bzip2": ".bz2", "lz4": ".lz4"}


def packed_with(program):
    return f"compress\ncompresscmd /usr/bin/{program}\ncompressext {PACKERS[program]}\ncompressoptions -1\n"


class Rotated:
    """Each `boom N` line is an alert of its own, and a second sight of it raises `twice`."""

    def __init__(self, box, daemon=False, files="app.log", first="started\n"):
        self.box = box
        self.log = box.write("var/app/app.log", first)
        self.written = 0
        self.rotations = 0
        check = f"{CHECK}files = ['var/app/{files}']\n"
        box.configure(f"[check.once]\n{check}[check.twice]\n{check}count = 2")
        box.run("once")
        self.daemon = box.start() if daemon else None

    def write(self, noise=40):
        self.written += 1
        self.box.append(self.log, f"noise {self.written}\n" * noise + f"boom {self.written}\n")

    def rotate(self, *rules):
        self.rotations += 1
        rules = "\n".join(rules).replace("$N", str(self.rotations))
        configuration = self.box.write("logrotate.conf", f"{self.log} {{\nrotate 9\ncreate\n{rules}\n}}\n")
        configuration.chmod(0o644)
        self.log.parent.chmod(0o755)
        status = self.box.path / "status"
        subprocess.run(["/usr/sbin/logrotate", "-f", "-s", status, configuration], check=True)

    def hold_up(self):
        """Stops the daemon, once both checks have the log open."""
        links = f"/proc/{self.daemon.process.pid}/fd/*"
        eventually(lambda: list(map(os.path.realpath, glob.glob(links))).count(str(self.log.resolve())) == 2)
        self.daemon.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.daemon.process.pid, os.WUNTRACED)

    def alerts(self):
        return {alert for alert in self.box.states() if "/" in alert}

    def expect_all(self):
        wanted = {f"once/{number + 1}" for number in range(self.written)}
        if self.daemon:
            eventually(lambda: wanted <= self.alerts())
        else:
            self.box.run("once")
        assert self.alerts() == wanted

    def gap(self):
        if not self.daemon:
            self.box.run("once")
        told = eventually(lambda: self.box.rows("history", "barkonce/gap:once"), 40 if self.daemon else 0)
        return told[0]["summary"]


WAYS = {name: packed_with(name) for name in PACKERS} | {
    "delaycompress": packed_with("xz") + "delaycompress",
    "dateext": packed_with("zstd") + "dateext\ndateformat -2027010$N",
    "extension": "extension .log\ncompress",
    "copytruncate": packed_with("bzip2") + "copytruncate",
    "subfolder": "olddir old\ncreateolddir",
    "sibling": packed_with("xz") + "olddir ../old\ncreateolddir\ndelaycompress",
    "all at once": packed_with("zstd") + "olddir old\ncreateolddir\ncopytruncate\ndateext\ndateformat -$N",
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("how", ["once", "once, with a wide glob", "run"])
def test_no_line_is_lost_or_repeated(box, way, how):
    logs = Rotated(box, daemon=how == "run", files="app*" if "glob" in how else "app.log")
    for rotations in (1, 2, 1):
        for _ in range(rotations):
            logs.write()
            logs.rotate(WAYS[way])
        if rotations == 2:
            logs.write()
        logs.expect_all()
    logs.rotate(WAYS[way])
    logs.write()
    logs.expect_all()


@pytest.mark.parametrize("way", ["xz", "copytruncate", "sibling", "all at once"])
@pytest.mark.parametrize("first", ["", "started\n"])
def test_a_daemon_that_is_held_up_meanwhile(box, way, first):
    logs = Rotated(box, daemon=True, first=first)
    logs.hold_up()
    for _ in range(2):
        logs.write()
        logs.rotate(WAYS[way])
    logs.write()
    logs.daemon.process.send_signal(signal.SIGCONT)
    logs.expect_all()


def test_a_large_archive_is_gone_on_from_its_middle(box):
    logs = Rotated(box)
    for _ in range(2):
        logs.write(noise=500_000)
        logs.expect_all()
        logs.write(noise=500_000)
        logs.rotate(WAYS["zstd"])
    logs.expect_all()


def test_the_log_behind_a_link_is_rotated(box):
    logs = Rotated(box)
    link, logs.log = logs.log, box.write("srv/deep/down/real.log", "")
    link.rename(logs.log)
    link.symlink_to(logs.log)
    logs.write()
    logs.rotate(WAYS["xz"])
    logs.expect_all()


@pytest.mark.parametrize("rules", ["rotate 0", "rotate 0\ncopytruncate", "olddir {far}\ncompress"])
def test_lines_that_are_out_of_reach_are_a_gap(box, rules):
    logs = Rotated(box)
    far = box.write("far/far/away/other", "").parent
    logs.write()
    logs.rotate(rules.format(far=far))
    assert "app.log was truncated, deleted or moved" in logs.gap()
    logs.write()
    box.run("once")
    assert "once/2" in logs.alerts() and len(box.rows("history", "barkonce/gap:once")) == 1


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("daemon", [False, True])
def test_a_damaged_archive_is_a_gap(box, packer, daemon):
    logs = Rotated(box)
    for _ in range(2):
        logs.write()
        logs.rotate(WAYS[packer])
    archive = f"{logs.log}.1{PACKERS[packer]}"
    os.truncate(archive, os.stat(archive).st_size // 2)
    logs.daemon = box.start() if daemon else None
    assert f"{archive} is damaged" in logs.gap()


def test_an_archive_that_is_still_being_written_is_waited_for(box):
    logs = Rotated(box, daemon=True)
    logs.written += 1
    whole = subprocess.check_output(["xz"], input=b"boom 1\n")
    box.append(f"{logs.log}.1.xz", whole[:20])
    box.append(f"{logs.log}.1.xz", whole[20:])
    logs.expect_all()


def test_a_file_in_use_that_is_deleted_between_two_runs_is_a_gap(box):
    logs = Rotated(box, files="*.log")
    other = box.write("var/app/other.log", "busy\n")
    box.run("once")
    other.unlink()
    assert "other.log" in logs.gap()


def test_clearing_out_old_files_is_no_gap(box):
    old = box.write("var/app/monday.log", "idle\n")
    os.utime(old, (time.time() - 86400,) * 2)
    logs = Rotated(box, files="*.log")
    old.unlink()
    logs.expect_all()


def test_under_the_daemon_deleting_or_emptying_what_was_read_is_no_gap(box):
    others = [box.write(f"var/app/{number}.log", f"job {number}\n") for number in range(200)]
    logs = Rotated(box, daemon=True, files="*.log")
    logs.write()
    logs.expect_all()
    for other in others:
        other.unlink()
    for rules in ("rotate 0", "rotate 0\ncopytruncate"):
        logs.rotate(rules)
        logs.write()
        eventually(lambda: f"once/{logs.written}" in logs.alerts())
    assert "barkonce/gap:once" not in logs.alerts()


@pytest.mark.parametrize("first", ["", "started\n"])
def test_under_the_daemon_emptying_what_was_not_read_is_a_gap(box, first):
    logs = Rotated(box, daemon=True, first=first)
    logs.hold_up()
    logs.write()
    logs.log.write_text("")
    logs.daemon.process.send_signal(signal.SIGCONT)
    assert "app.log was truncated" in logs.gap()


def test_a_gzip_file_with_a_changed_byte_is_damaged_and_one_of_several_parts_is_not(box):
    logs = Rotated(box)
    logs.written = 2
    box.append(f"{logs.log}.2.gz", gzip.compress(b"boom 1\n") + gzip.compress(b"boom 2\n"))
    logs.expect_all()
    box.append(f"{logs.log}.1.gz", gzip.compress(b"boom 3\n", compresslevel=0).replace(b"boom", b"zoom"))
    assert "app.log.1.gz is damaged" in logs.gap()


@pytest.mark.parametrize("packer", [*PACKERS, "zip"])
def test_replay_reads_any_packing(box, packer):
    logs = Rotated(box)
    logs.write()
    if packer == "zip":
        subprocess.run(["/usr/bin/python3", "-m", "zipfile", "-c", box.path / "packed", logs.log], check=True)
    else:
        box.append("packed", subprocess.check_output([packer, "-c", logs.log]))
    with (box.path / "packed").open() as packed:
        for name in ("packed", "-"):
            [result] = box.rows("replay", name, stdin=packed)
            assert "once/1" in [alert["alert"] for alert in result["alerts"]]


@pytest.mark.parametrize("first", ["", "started\n"])
def test_a_file_is_known_by_its_inode_under_any_name(box, first):
    logs = Rotated(box, first=first)
    logs.write()
    logs.log.rename(logs.log.parent / "@400000006b38bf57058ebfca.s")
    logs.write()
    logs.expect_all()


def test_the_archives_of_another_log_of_the_same_name_are_left_alone(box):
    logs = Rotated(box, first="")
    box.write("var/other/app.log", "")
    box.write("var/other/app.log.1", "boom elsewhere\n")
    logs.write()
    logs.expect_all()
