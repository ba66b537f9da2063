"""Many log files: each job at one and ten times its size. The CPU may grow twelvefold."""

import gzip
import resource
import time
from collections.abc import Callable
from pathlib import Path

from common import Row
from timing import cpu_milliseconds, fresh_box

from harness import Box, eventually

RUNS = 3


def logs_in(box: Box, count: int) -> list[Path]:
    box.configure("[check.hit]\nkind = 'log'\nfiles = ['logs/*.log']\npatterns = ['boom']")
    return [box.write(f"logs/{number}.log", f"worker {number} has started\n") for number in range(count)]


def cpu_of_once(box: Box) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    box.run("once")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def first_sight(box: Box, count: int) -> float:
    logs_in(box, count)
    return cpu_of_once(box)


def rotation(archive: Callable[[Path], object]) -> Callable[[Box, int], float]:
    def job(box: Box, count: int) -> float:
        logs = logs_in(box, count)
        box.run("once")
        box.append(logs[count // 2], "boom\n")
        for log in logs:
            archive(log)
            log.write_text(f"{log.name} is new\n")
        taken = cpu_of_once(box)
        assert box.states() == {"hit": "firing"}
        return taken

    return job


def rename(log: Path) -> None:
    log.rename(f"{log}.1")


def pack_elsewhere(log: Path) -> None:
    (log.parent / "old").mkdir(exist_ok=True)
    (log.parent / "old" / f"{log.name}.1.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()


def harmless_lines(box: Box, count: int) -> float:
    logs = logs_in(box, count)
    daemon = box.start()
    eventually(box.states)
    time.sleep(1)
    before = cpu_milliseconds(daemon.process.pid)
    for number in range(120):
        box.append(logs[0], f"request {number} was served\n")
        time.sleep(0.1)
    return float(cpu_milliseconds(daemon.process.pid) - before)


def least(job: Callable[[Box, int], float], count: int, runs: int) -> float:
    taken = []
    for _ in range(runs):
        with fresh_box() as box:
            taken.append(job(box, count))
    return min(taken)


def measure() -> list[Row]:
    jobs = [
        ("First sight of {:,} files", first_sight, 1000, RUNS, 12),
        ("{:,} files renamed between two runs of `once`", rotation(rename), 1000, RUNS, 12),
        ("{:,} files packed into another folder", rotation(pack_elsewhere), 300, RUNS, 12),
        ("Ten harmless lines a second for 12 s, beside {:,} idle files", harmless_lines, 1000, 1, 2),
    ]
    return [
        Row(what.format(10 * count), "ms CPU", least(job, 10 * count, runs), f"{count:,} files",
            least(job, count, runs), 1 / growth)
        for what, job, count, runs, growth in jobs
    ]
