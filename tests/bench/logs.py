"""Reading logs: a gigabyte beside ripgrep, and the time from a line to its webhook beside sec.

The gigabyte is made twice: of generated messages, and of the real ones in Loghub's samples. Those are read
from the folder that BARKONCE_LOGHUB names, or else from ../shared/loghub, as files NAME.tsv.gz with a line
`TEMPLATE<tab>message` for each message.
"""

import collections
import gzip
import json
import os
import random
import re
import resource
import shutil
import statistics
import subprocess
import sys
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
LOGHUB = Path(os.environ.get("BARKONCE_LOGHUB", ROOT.parent / "shared" / "loghub"))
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
PLAIN = ["ERROR", "Traceback", "No space left on device"]


def ripgrep() -> str:
    own = ROOT / "build" / "ripgrep"
    if found := shutil.which("rg") or shutil.which("rg", path=f"/opt/rg/bin:{own}/bin"):
        return found
    subprocess.run(["micromamba", "create", "-qy", "-p", own, "-c", "conda-forge", "ripgrep"], check=True)
    return f"{own}/bin/rg"


def generated_messages() -> list[str]:
    chance = random.Random(1)
    return [
        " ".join(chance.choices(WORDS, k=chance.randrange(3, 12))) + f" id={chance.getrandbits(64):x}"
        for _ in range(65_000)
    ]


def real_messages() -> list[str]:
    """Empty if the samples are absent."""
    samples = [gzip.decompress(file.read_bytes()).decode() for file in sorted(LOGHUB.glob("*.tsv.gz"))]
    return [line.partition("\t")[2] for sample in samples for line in sample.splitlines()]


def commonest_words(messages: Sequence[str]) -> list[str]:
    counts = collections.Counter(re.findall(r"\b[a-z]{4,}\b", "\n".join(messages)))
    return [word for word, _ in counts.most_common(len(WORDS))]


def patterns(count: int, words: Sequence[str]) -> list[tuple[str, str]]:
    """Literal, case-insensitive and wildcard patterns in turn, each with words that match it.

    They are made of the log's own common words, so that no search gets away with a rare first letter.
    """
    chance = random.Random(count)
    made = []
    for number in range(count):
        one, two = chance.sample(words, 2)
        rare = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6))
        made.append(
            [
                (f"{one} {rare} {two}", f"{one} {rare} {two}"),
                (f"(?i){rare} {one}", f"{rare} {one}".upper()),
                (f"{rare} {one}.*{two}=[0-9]+", f"{rare} {one} by {two}=17"),
            ][number % 3]
        )
    return made


def megabytes(messages: Sequence[str], hits: Sequence[str]) -> Iterator[bytes]:
    """Syslog lines of these messages, with two hits added to each megabyte. Each megabyte is one minute."""
    chance = random.Random(1)

    def line(text: str) -> str:
        speaker = f"{chance.choice(WORDS)}d[{chance.randrange(32768)}]"
        return f"\0:{chance.randrange(60):02}.123456+00:00 web-1 {speaker}: {text}\n"

    def megabyte() -> str:
        lines, size = [], 0
        while size < 1_000_000:
            lines.append(line(chance.choice(messages)))
            size += len(lines[-1]) + len("2026-01-01T00:00") - 1
        return "".join(sorted(lines))

    stock = [megabyte() for _ in range(8)]
    for minute in range(MEGABYTES):
        at = 1_780_000_000 + 60 * minute
        text = stock[minute % 8] + line(chance.choice(hits)) + line(" ".join(PLAIN))
        text = text.replace("\0", time.strftime("%Y-%m-%dT%H:%M", time.gmtime(at)))
        yield (text + systemd_turn("bot", at + 30, minute) * (minute % 100 < 5)).encode()


def cpu_of(*commands: Sequence[str]) -> list[tuple[float, str]]:
    """The least CPU seconds of each command, and its output. They take turns."""
    results: list[list[tuple[float, str]]] = [[] for _ in commands]
    for _ in range(RUNS):
        for command, result in zip(commands, results):
            if result and result[0][0] > 3:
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


def scans(box: Box, log: Path, what: str, messages: Sequence[str], words: Sequence[str]) -> list[Row]:
    """Writes the log and compares each set of patterns on it. The last set, of 200, stays configured."""
    few, many = patterns(20, words), patterns(200, words)
    with log.open("wb") as file:
        file.writelines(megabytes(messages, [hit for _, hit in few + many]))
    sets: list[tuple[str, list[str], float | None]] = [
        ("every line matches", ["web-1"], None),
        ("1 plain pattern", PLAIN[:1], None),
        ("3 plain patterns", PLAIN, None),
        ("20 usual patterns", USUAL, 2),
        ("20 made-up patterns", [pattern for pattern, _ in few], 2),
        ("200 made-up patterns", [pattern for pattern, _ in many], 2),
    ]
    return [
        beside_ripgrep(box, log, f"`replay` of 1 GB of {what} lines, {name}", wanted, target)
        for name, wanted, target in sets
    ]


def real_gigabyte() -> list[Row]:
    messages = real_messages()
    if not messages:
        print(f"skipping real lines: {LOGHUB} has no *.tsv.gz; set BARKONCE_LOGHUB", file=sys.stderr)
        return []
    with fresh_box() as box:
        return scans(box, box.path / "big.log", "real", messages, commonest_words(messages))


def generated_gigabyte() -> list[Row]:
    with fresh_box() as box:
        log = box.path / "big.log"
        rows = scans(box, log, "generated", generated_messages(), WORDS)
        plain = [BINARY, "replay", str(log)]
        return [
            *rows,
            Row("`replay` of 1 GB for crash loops, no configuration", "s CPU", cpu_of(plain)[0][0]),
            Row("Peak memory of that", "MiB", peak_mebibytes(plain)),
            Row("Peak memory with 200 patterns", "MiB", peak_mebibytes([*plain, "-c", box.config])),
            Row(
                "The daemon catching up on 1 GB, 200 patterns",
                "s CPU",
                catching_up(box, log, patterns(200, WORDS)[0][1]),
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
        *real_gigabyte(),
        *generated_gigabyte(),
        Row("From a line to its webhook", "ms", latency(start_barkonce), "sec", latency(start_sec), 5),
    ]
