"""Ways to time and weigh a process."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import common  # noqa: F401 (it puts the harness on the path)

from harness import Box


@contextlib.contextmanager
def fresh_box() -> Iterator[Box]:
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Box(Path(folder))) as box:
        yield box


def median_times(commands: Sequence[Sequence[str]], runs: int, check: bool = True) -> list[float]:
    """Milliseconds for each command, with its round for `{run}`. They take turns, to share slow moments."""
    times: list[list[float]] = [[] for _ in commands]
    for run in range(runs):
        for command, taken in zip(commands, times):
            words = [word.replace("{run}", str(run)) for word in command]
            began = time.perf_counter()
            subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=check,
                           env={"PATH": os.environ["PATH"]})
            taken.append((time.perf_counter() - began) * 1000)
    return [statistics.median(taken) for taken in times]


def peak_mebibytes(command: Sequence[str]) -> float:
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


def pss_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024


def cpu_milliseconds(pid: int) -> float:
    """Of all its threads, also those that have ended, by the process's own CPU clock."""
    return time.clock_gettime((~pid << 3) | 2) * 1000
