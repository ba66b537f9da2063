"""How well HTTP checks keep their schedule while a tenth of them hang, beside monit."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Iterator

import peers
from common import Row
from peers import Site
from timing import cpu_milliseconds, fresh_box

from doubles import Double, toml_section
from harness import Box

TIMEOUT = 2
WATCH = 10
PATIENCE = 60


@contextlib.contextmanager
def scene(count: int) -> Iterator[tuple[Box, Site, list[tuple[int, int]]]]:
    """A box, the site that answers, and each check's number and port."""
    with fresh_box() as box:
        site, stuck = Site(box), box.keep(Double())
        stuck.hang = True
        yield box, site, [(n, (site if n % 10 else stuck).port) for n in range(count)]


def gaps(site: Site) -> list[float]:
    """Every wait between two runs of the same check."""
    return [later - earlier for run in site.visits().values() for earlier, later in itertools.pairwise(run)]


def ours(count: int, every: int) -> tuple[list[float], float]:
    """The gaps, and the microseconds of CPU that one probe costs."""
    with scene(count) as (box, site, targets):
        box.configure(toml_section("defaults", every=f"{every}s", timeout=f"{TIMEOUT}s"), *(
            toml_section(f"check.c{n}", kind="http", url=f"http://127.0.0.1:{port}/{n}") for n,
            port in targets))
        daemon = box.start()
        time.sleep(WATCH + 2 * every)
        return gaps(site), cpu_milliseconds(daemon.process.pid) / site.requests() * 1000


def monit(count: int) -> list[float]:
    with scene(count) as (box, site, targets):
        checks = [f'check host c{n} address 127.0.0.1 if failed port {port} protocol http request "/{n}" '
                  f"timeout {TIMEOUT} seconds then alert" for n, port in targets]
        box.spawn(*peers.monit(box, 1, checks), "-I")
        deadline = time.monotonic() + PATIENCE
        while not gaps(site) and time.monotonic() < deadline:
            time.sleep(0.5)
        return gaps(site)


def measure() -> list[Row]:
    rows = []
    for count, every in ((200, 1), (2000, 1)):
        waits, cost = ours(count, every)
        what = f"{count} HTTP checks every {every} s, a tenth hanging"
        # With 2,000 a round of monit's would take seven minutes.
        theirs = statistics.median(monit(count)) if count == 200 else None
        rows += [Row(f"{what}: median gap", "s", statistics.median(waits), "monit" if theirs else "", theirs,
                     target=2 if theirs else None),
                 Row(f"{what}: longest gap", "s", max(waits)),
                 Row(f"{what}: CPU per probe", "µs", cost)]
    return rows
