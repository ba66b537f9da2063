"""The cost of being there: at rest, starting, one round, and 10,000 checks."""

import statistics
import time
from collections.abc import Callable

from common import BINARY, Row
from peers import Site, alertmanager, listens, monit
from timing import cpu_milliseconds, fresh_box, median_times, pss_mebibytes

from doubles import toml_section
from harness import Box, free_port

EVERY = 5
WATCH = 60


def configure(box: Box, site: Site, count: int, every: int) -> list[str]:
    """Gives barkonce and monit the same checks, half HTTP and half files. Returns monit's command."""
    ours = [toml_section("defaults", every=f"{every}s")]
    theirs = []
    for number in range(count // 2):
        file = box.write(f"files/{number}", "")
        ours += [
            toml_section(f"check.site{number}", kind="http", url=f"{site.url}/{number}"),
            toml_section(f"check.file{number}", kind="file", path=file),
        ]
        theirs += [
            f"check host site{number} with address 127.0.0.1\n"
            f' if failed port {site.port} protocol http request "/monit/{number}" then alert',
            f"check file file{number} with path {file}",
        ]
    box.configure(*ours)
    return monit(box, every, theirs)


def at_rest() -> list[Row]:
    with fresh_box() as box:
        theirs = box.spawn(*configure(box, Site(box), 20, EVERY), "-I").pid
        empty = box.spawn(*alertmanager(box, free_port())).pid
        ours = box.start().process.pid
        time.sleep(EVERY * 1.5)
        before = [cpu_milliseconds(pid) for pid in (ours, theirs)]
        time.sleep(WATCH)
        used = [cpu_milliseconds(pid) - start for pid, start in zip((ours, theirs), before)]
        memory = pss_mebibytes(ours)
        return [
            Row(
                "Memory (PSS) at rest, 20 checks",
                "MiB",
                memory,
                "empty Alertmanager",
                pss_mebibytes(empty),
                2,
            ),
            Row("Memory (PSS) at rest, 20 checks", "MiB", memory, "monit", pss_mebibytes(theirs)),
            Row(f"CPU a minute at rest, 20 checks every {EVERY} s", "ms", used[0], "monit", used[1], 1),
        ]


def until_listening(command: Callable[[Box, int], list[str]]) -> float:
    times = []
    for _ in range(9):
        with fresh_box() as box:
            port = free_port()
            words = command(box, port)
            began = time.perf_counter()
            box.spawn(*words)
            while not listens(port):
                time.sleep(0.0005)
            times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def listener(box: Box, port: int) -> list[str]:
    box.configure(toml_section("listen", address=f"127.0.0.1:{port}", token="a-token-for-the-benchmark"))
    return [BINARY, "run", "-c", box.config]


def one_round(count: int, runs: int) -> Row:
    with fresh_box() as box:
        site = Site(box)
        peer = configure(box, site, count, 30)
        # monit exits 1 whatever it finds, so the requests show that both did the work.
        ours, theirs = median_times([[BINARY, "once", "-c", box.config], [*peer, "validate"]], runs, False)
        assert set(box.states().values()) == {"ok"} and site.requests() == count * runs
        return Row(f"`once` with {count:,} checks", "ms", ours, "`monit validate`", theirs, 2)


def measure() -> list[Row]:
    start = Row(
        "Start-up, until it listens",
        "ms",
        until_listening(listener),
        "Alertmanager",
        until_listening(alertmanager),
        2,
    )
    return [*at_rest(), start, one_round(20, 31), one_round(10_000, 3)]
