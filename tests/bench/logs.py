"""Reading logs: a gigabyte beside ripgrep, and the time from a line to its webhook beside sec."""

import json
import random
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from common import BINARY, ROOT, Row
from timing import cpu_milliseconds, fresh_box, peak_mebibytes

from doubles import Webhook
from harness import Box, eventually
from loglines import systemd_turn

MEGABYTES = 1000
RUNS = 3
WORDS = (
    "request session upstream worker client cache queue connection payment user token batch index shard "
    "timeout retry accepted closed started finished handled failed error stored flushed opened"
).split()
# What an operator would watch for.
USUAL = (
    r"OutOfMemoryError|segfault at|No space left on device|(?i)payment required|ECONNREFUSED|panic: .*nil|"
    r"(?i)fatal error|Traceback \(most|I/O error, dev \w+|deadlock detected|(?i)insufficient credits|"
    r"Too many open files|certificate has expired|kernel BUG at|EXT4-fs error.*inode|authentication failure|"
    r"(?i)out of memory|core dumped|Permission denied|watchdog: .*lockup"
).split("|")


def ripgrep() -> str:
    own = ROOT / "build" / "ripgrep"
    if found := shutil.which("rg") or shutil.which("rg", path=f"/opt/rg/bin:{own}/bin"):
        return found
    subprocess.run(["micromamba", "create", "-qy", "-p", own, "-c", "conda-forge", "ripgrep"], check=True)
    return f"{own}/bin/rg"


def patterns(count: int) -> list[tuple[str, str]]:
    """Literal, case-insensitive and wildcard patterns in turn, each with words that match it.

    They are made of the log's own common words, so that no search gets away with a rare first letter.
    """
    chance = random.Random(count)
    made = []
    for number in range(count):
        one, two = chance.sample(WORDS, 2)
        rare = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6))
        made.append(
            [
                (f"{one} {rare} {two}", f"{one} {rare} {two}"),
                (f"(?i){rare} {one}", f"{rare} {one}".upper()),
                (f"{rare} {one}.*{two}=[0-9]+", f"{rare} {one} by {two}=17"),
            ][number % 3]
        )
    return made


def megabytes(hits: Sequence[str]) -> Iterator[bytes]:
    """Syslog lines, with two hits in each megabyte. Each megabyte is one minute."""
    chance = random.Random(1)

    def line(text: str) -> str:
        speaker = f"{chance.choice(WORDS)}d[{chance.randrange(32768)}]"
        return f"@:{chance.randrange(60):02}.123456+00:00 web-1 {speaker}: {text}\n"

    def chatter() -> str:
        return " ".join(chance.choices(WORDS, k=chance.randrange(3, 12))) + f" id={chance.getrandbits(64):x}"

    stock = ["".join(sorted(line(chatter()) for _ in range(8200))) for _ in range(8)]
    for minute in range(MEGABYTES):
        at = 1_780_000_000 + 60 * minute
        text = stock[minute % 8] + line(chance.choice(hits)) + line(chance.choice(hits))
        text = text.replace("@", time.strftime("%Y-%m-%dT%H:%M", time.gmtime(at)))
        yield (text + systemd_turn("bot", at + 30, minute) * (minute % 100 < 5)).encode()


def cpu_of(*commands: Sequence[str]) -> list[tuple[float, str]]:
    """The least CPU seconds of each command, and its output. They take turns."""
    results: list[list[tuple[float, str]]] = [[] for _ in commands]
    for _ in range(RUNS):
        for command, result in zip(commands, results):
            if result and result[0][0] > 10:
                continue  # Once is enough.
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            result.append((after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, printed))
    return [min(result) for result in results]


def configure(box: Box, wanted: Sequence[str]) -> None:
    box.configure(f'[check.hit]\nkind = "log"\nfiles = ["live.log"]\npatterns = {json.dumps(wanted)}')
    box.write("patterns", "\n".join(wanted) + "\n")


def beside_ripgrep(box: Box, log: Path, what: str, wanted: Sequence[str], target: float | None) -> Row:
    configure(box, wanted)
    (ours, report), (theirs, count) = cpu_of(
        [BINARY, "replay", "-c", box.config, "--json", str(log)],
        [ripgrep(), "-c", "-f", str(box.path / "patterns"), str(log)],
    )
    assert json.loads(report)["alerts"][0]["matches"] == int(count)
    return Row(what, "s CPU", ours, "ripgrep", theirs, target)


def catching_up(box: Box, log: Path, last_line: str) -> float:
    """CPU seconds of a daemon that finds a gigabyte waiting."""
    live = box.write("live.log", "")
    box.run("once")
    with log.open("a") as file:
        file.write(f"{last_line}\n")  # With no stamp, it is the only hit that is not long over.
    log.replace(live)
    daemon = box.start()
    eventually(lambda: box.states() == {"hit": "firing"}, 120)
    seconds = cpu_milliseconds(daemon.process.pid) / 1000
    daemon.stop()
    return float(seconds)


def gigabyte() -> list[Row]:
    few, many = patterns(20), patterns(200)
    with fresh_box() as box:
        log = box.path / "big.log"
        with log.open("wb") as file:
            file.writelines(megabytes([hit for _, hit in few + many]))
        rows = [beside_ripgrep(box, log, "`replay` of 1 GB in which every line matches", ["web-1"], None)]
        rows.append(beside_ripgrep(box, log, "`replay` of 1 GB, 20 usual patterns", USUAL, 2))
        for chosen in (few, many):
            rows.append(
                beside_ripgrep(
                    box,
                    log,
                    f"`replay` of 1 GB, {len(chosen)} made-up patterns",
                    [pattern for pattern, _ in chosen],
                    2,
                )
            )
        plain = [BINARY, "replay", str(log)]
        return [
            *rows,
            Row("`replay` of 1 GB for crash loops, no configuration", "s CPU", cpu_of(plain)[0][0]),
            Row("Peak memory of that", "MiB", peak_mebibytes(plain)),
            Row("Peak memory with 200 patterns", "MiB", peak_mebibytes([*plain, "-c", box.config])),
            Row(
                "The daemon catching up on 1 GB, 200 patterns",
                "s CPU",
                catching_up(box, log, many[0][1]),
                "ripgrep",
                rows[-1].theirs,
            ),
        ]


def latency(start: Callable[[Box, Webhook], object]) -> float:
    """Median milliseconds from writing a line to the arrival of its request."""
    chance = random.Random(1)
    with fresh_box() as box:
        hook = box.keep(Webhook())
        box.write("app.log", "")
        start(box, hook)
        time.sleep(1)
        taken = []
        for number in range(30):
            time.sleep(chance.uniform(0.15, 0.25))
            written = time.monotonic()
            box.append("app.log", f"boom {number}\n")
            time.sleep(0.1)
            eventually(lambda: len(hook.requests) > number)
            taken.append((hook.requests[number].at - written) * 1000)
        return float(statistics.median(taken))


def start_barkonce(box: Box, hook: Webhook) -> None:
    box.configure(
        hook.config(),
        "[check.hit]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['boom (?P<instance>\\d+)']",
    )
    box.start()


def start_sec(box: Box, hook: Webhook) -> None:
    rule = "type=Single\nptype=RegExp\npattern=boom (\\d+)\ndesc=$0\n"
    box.write("rules", f"{rule}action=shellcmd curl -s -d $1 {hook.url}\n")
    box.spawn("sec", "--conf=rules", "--input=app.log")


def measure() -> list[Row]:
    return [
        *gigabyte(),
        Row("From a line to its webhook", "ms", latency(start_barkonce), "sec", latency(start_sec), 5),
    ]
