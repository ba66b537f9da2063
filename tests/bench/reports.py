"""What one `report` with no daemon costs beside many stored alerts."""

import resource

from common import Row
from timing import fresh_box

from harness import free_port
from listening import Listening, stamp

RUNS = 11


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def report_beside(count: int, waiting: bool) -> float:
    """Milliseconds of CPU. With `waiting`, each alert has an event that waits for a channel that is down."""
    with fresh_box() as box:
        channel = f'[channel.hook]\nkind = "webhook"\nurl = "http://127.0.0.1:{free_port()}/"\n'
        quick = 'retry = { base = "1ms" }\nbreaker = { cooldown = "1h" }'
        api = Listening(box, channel + quick if waiting else "[defaults]\nnotify = []")
        for first in range(0, count, 1000):
            api.post(*({"labels": {"alertname": "Load", "instance": f"host-{number}"}, "endsAt": stamp(3600)}
                       for number in range(first, first + 1000)))
        api.daemon.stop()
        before = cpu_of_children()
        for _ in range(RUNS):
            box.run("report", "job", "--fail")
        return (cpu_of_children() - before) / RUNS


def measure() -> list[Row]:
    return [
        Row(f"`report` beside 100,000 alerts{words}", "ms CPU", report_beside(100_000, waiting),
            "10 × beside 10,000", 10 * report_beside(10_000, waiting), 1 / 1.2)
        for waiting, words in ((False, ""), (True, " that wait for a channel"))
    ]
