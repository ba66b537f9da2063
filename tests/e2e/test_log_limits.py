"""Inputs far beyond the usual must cost bounded memory, and lose nothing that follows them."""

import json
import random
import subprocess

import pytest

from harness import BINARY
from loglines import systemd_turn

LOOP = "".join(systemd_turn("bot", 1_780_000_000 + n, n) for n in range(3)).encode()


def replay(box, pieces):
    """The result of feeding these to standard input. Sanitizers need memory of their own."""
    box.configure(
        """
        [check.loops]
        kind = "crashloop"
        files = ["none"]
        [check.hit]
        kind = "log"
        files = ["none"]
        patterns = ['^boom (?P<instance>\\d+)']
        """
    )
    with (box.path / "result").open("w+") as result:
        process = subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", BINARY, "replay", "-c", box.config, "--json", "-"],
            stdin=subprocess.PIPE,
            stdout=result,
            stderr=subprocess.PIPE,
            env=box.env,
        )
        process.stdin.writelines(pieces)
        kibibytes = int(process.communicate()[1].split()[-1])
        assert process.returncode == 0
        sanitized = b"san.so" in subprocess.check_output(["ldd", BINARY])
        assert sanitized or kibibytes < 64 * 1024
        result.seek(0)
        return {alert["alert"]: alert for alert in json.load(result)["alerts"]}


def test_a_line_of_300_megabytes(box):
    found = replay(box, [b"boom 1 ", *[b"x" * 10**6] * 300, b"\nboom 2\n", LOOP])
    assert sorted(found) == ["hit/1", "hit/2", "loops/bot.service"]


@pytest.mark.parametrize("seed", range(2))
def test_binary_junk(box, seed):
    assert list(replay(box, [random.Random(seed).randbytes(20 * 10**6), b"\n", LOOP])) == [
        "loops/bot.service"
    ]


def test_a_million_instances(box):
    found = replay(box, (b"boom %d\n" % n for n in range(10**6)))
    assert len(found) == 1001
    assert sum(alert["matches"] for alert in found.values()) == 10**6


def test_a_crowd_of_units_hides_no_loop(box):
    crowd = (b"May 28 20:00:00 box systemd[1]: Started job@%d.service - Job.\n" % n for n in range(50_000))
    assert list(replay(box, [*crowd, LOOP])) == ["loops/bot.service"]


def log_check(patterns, more=""):
    return f"[check.hit]\nkind = 'log'\nfiles = ['app.log']\npatterns = {json.dumps(patterns)}\n{more}"


def test_an_instance_past_the_limit_is_told_even_if_the_shared_alert_is_on(box):
    def gaps():
        rows = box.rows("history", "barkonce/gap:hit")
        return sorted(row["summary"].rpartition(" ")[2] for row in rows if row["type"] == "firing")

    box.configure(log_check([r"boom (?P<instance>\w+)"], "clear_patterns = ['fine']"))
    box.write("app.log", "")
    box.run("once")
    box.append("app.log", "".join(f"boom w{n}\n" for n in range(1000)))
    box.run("once")
    assert gaps() == []
    box.append("app.log", "boom first\n")
    box.run("once")
    assert gaps() == ["first"] and box.states()["hit/(others)"] == "firing"
    box.run("resolve", "barkonce/gap:hit")
    box.append("app.log", "boom second\n")
    box.run("once")
    assert gaps() == ["first", "second"]


def test_the_highest_count_and_one_more(box):
    box.configure(log_check(["boom"], "count = 100_001"))
    assert "at most 100000" in box.run("validate", status=78).stderr
    box.configure(log_check(["boom"], "count = 100_000"))
    box.write("app.log", "")
    for lines, state in ((0, "ok"), (99_999, "ok"), (1, "firing")):
        box.append("app.log", "boom\n" * lines)
        box.run("once")
        assert box.states() == {"hit": state}


WORDS = [f"{random.Random(n).getrandbits(40):010x}" for n in range(20_000)]


@pytest.mark.parametrize("patterns, line", [
    ([r"\x00\x00boom"], "\0\0boom"),
    (["|".join(WORDS)], WORDS[-1]),
    (["".join(WORDS) * 2], "".join(WORDS) * 2),
    (WORDS[:5000], WORDS[4999]),
], ids=["nul", "alternatives", "long", "many"])
def test_a_pattern_that_is_valid_is_also_searched_for(box, patterns, line):
    box.configure(log_check(patterns))
    box.write("app.log", "")
    box.run("validate")
    box.run("once")
    box.append("app.log", f"nothing\n{line}\n")
    box.run("once")
    assert box.states() == {"hit": "firing"}
