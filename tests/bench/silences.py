"""Many alerts under many silences, at one and at ten times the size."""

import contextlib
import http.client
import json
import resource
import time
from collections.abc import Callable

from api import hosts, in_batches
from common import Row
from timing import cpu_milliseconds, fresh_box

from listening import TOKEN, Listening, stamp

ALERTS = 4_100
SILENCES = 1_000
ROUNDS = 3
MOST_GROWTH = 12


def silence(number: int) -> str:
    """Each covers one alert: by a label's value, by one of two patterns, or by a glob on its key."""
    host = f"web-{number * 4}"
    name, value, regex = [("instance", f"{host}.example:9100", False), ("instance", rf"{host}\..*", True),
                          ("instance", rf".*({host}|db-{number})\.example.*", True),
                          ("barkonce_glob", f"*/instance={host}.*", False)][number % 4]
    shared = [] if name == "barkonce_glob" else [{"name": "job", "value": "node", "isRegex": False}]
    return json.dumps({"matchers": [*shared, {"name": name, "value": value, "isRegex": regex}],
                       "startsAt": stamp(), "endsAt": stamp(3600), "createdBy": "ops", "comment": "work"})


def post(api: Listening, path: str, bodies: list[str]) -> None:
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", api.port)) as connection:
        for body in bodies:
            connection.request("POST", path, body, headers)
            reply = connection.getresponse()
            assert reply.read() is not None and reply.status == 200


def daemon_cpu(api: Listening, work: Callable[[], object]) -> float:
    """With what the daemon still does afterwards."""
    before = cpu_milliseconds(api.daemon.process.pid)
    work()
    time.sleep(1.5)
    return float(cpu_milliseconds(api.daemon.process.pid) - before)


def command_cpu(work: Callable[[], object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work()
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000


def costs(scale: int) -> dict[str, float]:
    alerts = in_batches(hosts(ALERTS * scale), 640)
    silences = [silence(number) for number in range(SILENCES * scale)]
    taken = {}
    with fresh_box() as box:
        api = Listening(box, "[defaults]\nnotify = []")
        post(api, "/api/v2/alerts", alerts)
        taken["Add the silences beside the alerts"] = daemon_cpu(
            api, lambda: post(api, "/api/v2/silences", silences))
    with fresh_box() as box:
        api = Listening(box, "[defaults]\nnotify = []")
        post(api, "/api/v2/silences", silences)
        taken["Post the alerts"] = daemon_cpu(api, lambda: post(api, "/api/v2/alerts", alerts))
        taken["List them"] = daemon_cpu(api, api.alerts)
        assert len(api.alerts("active=false")) == len(silences)
        taken["`status`"] = command_cpu(lambda: box.run("status", status=None))
        api.crash()
        api.get("/-/ready")
        time.sleep(1.5)
        taken["Start"] = cpu_milliseconds(api.daemon.process.pid)
    return taken


def measure() -> list[Row]:
    """The least of each, since a busy machine only ever adds to it."""
    small, large = zip(*((costs(1), costs(10)) for _ in range(ROUNDS)))
    return [Row(f"{ALERTS * 10:,} alerts under {SILENCES * 10:,} silences: {what}", "ms of CPU",
                min(each[what] for each in large), f"{MOST_GROWTH} times a tenth of the work",
                MOST_GROWTH * min(each[what] for each in small), 1)
            for what in small[0]]
