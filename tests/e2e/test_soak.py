"""Rotation, reloads and failing channels, for SOAK_SECONDS: nothing may grow."""

import itertools
import os
import time
from pathlib import Path

from doubles import Telegram, Webhook
from harness import eventually
from scenes import QUICK, QUICK_RETRY, Switch, drained

SECONDS = float(os.environ.get("SOAK_SECONDS", 30))


def weigh(box, pid):
    """The least of a few looks, since descriptors come and go with each request."""

    def look():
        time.sleep(0.05)
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        return {
            "KiB": int(status["RssAnon"].split()[0]),
            "threads": int(status["Threads"]),
            "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
            "events": len(box.rows("history")),
            "database": (box.path / "state.db").stat().st_size,
            "log": (box.path / "state.db-wal").stat().st_size,
        }

    looks = [look() for _ in range(5)]
    return {name: min(each[name] for each in looks) for name in looks[0]}


def test_nothing_grows(box):
    hook, telegram, site = box.keep(Webhook()), box.keep(Telegram()), box.keep(Webhook())
    api = Switch(box)
    log = box.write("app.log", "")

    def configure(round_):
        box.configure(
            "retention = '2s'",
            "[log]\nlevel = 'warning'" if round_ else "",
            QUICK,
            "flap_window = '0s'",
            hook.config(fallback="phone", **QUICK_RETRY),
            telegram.config("phone", digest="1s", **QUICK_RETRY),
            api.config(),
            f"[check.site]\nkind = 'http'\nurl = '{site.url}'",
            f"[check.faults]\nkind = 'log'\nfiles = ['app.log']\nwindow = '{200 + round_ % 2}ms'\n"
            "patterns = ['fault (?P<instance>\\d+)']",
        )

    configure(0)
    daemon = box.start()
    rounds, weights = itertools.count(1), []
    for _ in range(3):
        end = time.monotonic() + SECONDS / 3
        while time.monotonic() < end:
            number = next(rounds)
            box.append("app.log", "noise\n" * 500 + f"fault {number}\n")
            api.fail() if number % 6 < 3 else api.heal()
            hook.status = 503 if number % 20 < 5 else None
            if number % 7 == 0:
                log.rename(box.path / "app.log.1")
            if number % 11 == 0:
                log.write_text("")
            if number % 10 == 0:
                configure(number // 10)
                daemon.process.send_signal(1)
            time.sleep(0.05)
        hook.status = None
        drained(box)
        eventually(lambda: len(box.rows("history")) < 20)
        weights.append(weigh(box, daemon.process.pid))

    print(*weights, sep="\n")
    _, settled, last = weights
    assert len(hook.events) > 20
    assert last["database"] <= settled["database"] * 1.5 + 200_000 and last["log"] < 8 << 20
    assert last["descriptors"] <= settled["descriptors"] + 8 and last["threads"] <= settled["threads"] + 3
    sanitized = "san.so" in Path(f"/proc/{daemon.process.pid}/maps").read_text()
    assert sanitized or last["KiB"] <= settled["KiB"] * 1.1 + 2048
