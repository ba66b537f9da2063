"""Many busy instances of one `log` check: what is written to the disk, and the CPU, at two sizes."""

import time
from pathlib import Path

from common import Row
from timing import cpu_milliseconds, fresh_box

from harness import eventually

INSTANCES = 900
WRITES = 100  # In five seconds.
CHECK = """
    [check.hit]
    kind = "log"
    files = ["app.log"]
    patterns = ['ERROR worker=(?P<instance>\\w+)']
    """


def megabytes_written(pid: int) -> float:
    return int(Path(f"/proc/{pid}/io").read_text().split("wchar:")[1].split()[0]) / 1e6


def busy(instances: int) -> tuple[float, float, float]:
    """Megabytes of log, megabytes written and CPU seconds, while all turn ON, are told, and keep failing."""
    with fresh_box() as box:
        box.configure(CHECK)
        log = box.write("app.log", "")
        pid = box.start().process.pid
        box.run("once")
        written, cpu = megabytes_written(pid), cpu_milliseconds(pid)
        for write in range(WRITES):
            said = f"request {write} failed: the upstream closed the connection"
            box.append("app.log", "".join(f"ERROR worker=w{n} {said}\n" * 2 for n in range(instances)))
            time.sleep(5 / WRITES)
        box.append("app.log", "ERROR worker=last\n")
        box.run("once")
        eventually(lambda: not box.rows("outbox"))
        written, cpu = megabytes_written(pid) - written, cpu_milliseconds(pid) - cpu
        assert list(box.states().values()) == ["firing"] * (instances + 1)
        return log.stat().st_size / 1e6, written, cpu / 1000


def measure() -> list[Row]:
    _, _, few_cpu = busy(INSTANCES // 10)
    log, written, cpu = busy(INSTANCES)
    what = f"{INSTANCES} busy `log` instances"
    return [
        Row(f"Written for {what}", "MB", written, "their log", log, 1),
        Row(what, "s CPU", cpu, f"12 times {INSTANCES // 10} of them", 12 * few_cpu, 1),
    ]
