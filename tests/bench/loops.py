"""Many services in a crash loop: ten times as many should cost at most twelve times the CPU."""

import time

from common import Row
from timing import cpu_milliseconds, fresh_box

from harness import eventually
from loglines import systemd_turn

SECONDS = 10


def cpu_of(services: int) -> float:
    """The daemon's CPU milliseconds while that many services loop, each restarting every five seconds."""
    with fresh_box() as box:
        box.configure('[check.loops]\nkind = "crashloop"\nfiles = ["syslog"]')
        turns = (systemd_turn(f"app{n}", time.time(), turn) for turn in range(3) for n in range(services))
        box.write("syslog", "".join(turns))
        daemon = box.start()
        eventually(lambda: len(box.states()) == services)
        time.sleep(2)
        before, began = cpu_milliseconds(daemon.process.pid), time.monotonic()
        for number in range(services * SECONDS // 5):
            time.sleep(max(0, began + number * 5 / services - time.monotonic()))
            box.append("syslog", systemd_turn(f"app{number % services}", time.time(), number))
        return float(cpu_milliseconds(daemon.process.pid) - before)


def measure() -> list[Row]:
    costs = {services: cpu_of(services) for services in (20, 200, 2000)}
    return [
        Row(f"{SECONDS} s of {many:,} looping services", "ms CPU", costs[many], f"{few}", costs[few], 1 / 12)
        for few, many in ((20, 200), (200, 2000))
    ]
