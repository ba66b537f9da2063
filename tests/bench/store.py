"""Whether ten times the events cost more per event: draining the outbox, and reading the history."""

import contextlib
import os
import sqlite3
import time

from common import BINARY, Row
from timing import fresh_box, median_times, peak_mebibytes

from doubles import Webhook
from harness import Box

MINUTE = 60_000


def multiply(box: Box, count: int, alert: str, state: str) -> None:
    """Copies the one event that the database has, a minute apart and into the past."""
    with contextlib.closing(sqlite3.connect(box.path / "state.db")) as database, database:
        for table, changed in [
            (
                "events",
                {
                    "sequence": "n",
                    "firing_id": "n",
                    "id": "'evt_' || hex(randomblob(16))",
                    "alert": alert,
                    "at": f"at - ({count} + 2 - n) * {MINUTE}",
                },
            ),
            (
                "deliveries",
                {"event": "n", "state": f"'{state}'"} | ({"attempts": "'[]'"} if state == "waiting" else {}),
            ),
        ]:
            columns = [changed.get(row[1], row[1]) for row in database.execute(f"PRAGMA table_info({table})")]
            database.execute(
                f"""
                WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n <= {count})
                INSERT INTO {table} SELECT {", ".join(columns)}
                FROM (SELECT * FROM {table} LIMIT 1), copies"""
            )


def prepare(box: Box) -> Webhook:
    hook = box.keep(Webhook())
    box.configure("retention = '9999d'", hook.config())
    box.run("report", "job", "--fail", "-m", "Error: 402 Insufficient credits")
    return hook


def drain(count: int) -> float:
    """Microseconds per event, from the daemon's start to the last arrival."""
    with fresh_box() as box:
        hook = prepare(box)
        multiply(box, count, "'job/' || n", "waiting")
        began = time.monotonic()
        box.start()
        while len(hook.events) <= count:
            time.sleep(0.2)
        return float(hook.requests[-1].at - began) / count * 1e6


def reading() -> list[Row]:
    questions = {
        "`status`": ["status"],
        "`why`": ["why", "job"],
        "`history` of one alert": ["history", "job/7"],
        "`history` of one day": ["history", "--since", "2d", "--until", "1d"],
    }
    with fresh_box() as small, fresh_box() as large:
        for box, count in ((small, 100_000), (large, 1_000_000)):
            prepare(box)
            multiply(box, count, f"'job/' || (n % {count // 100})", "delivered")
        os.sync()
        rows = []
        for what, words in questions.items():
            few, many = median_times([[BINARY, *words, "-c", box.config] for box in (small, large)], 31)
            rows.append(Row(f"{what}, on 1,000,000 events", "ms", many, "on 100,000", few, 1 / 1.5))
        few, many = (
            peak_mebibytes([BINARY, "history", "--json", "-c", box.config]) for box in (small, large)
        )
        return [*rows, Row("Memory to export 1,000,000 events", "MiB", many, "100,000", few, 0.9)]


def measure() -> list[Row]:
    few, many = drain(10_000), drain(100_000)
    return [Row("Draining 100,000 waiting events, per event", "µs", many, "10,000", few, 0.9), *reading()]
