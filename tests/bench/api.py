"""The Alertmanager API under wrk, beside Alertmanager itself."""

import contextlib
import json
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import peers
from common import Row
from timing import fresh_box, pss_mebibytes

from harness import Box, eventually, free_port
from listening import TOKEN, Listening, stamp

SECONDS = 2
ROUNDS = 3
CONNECTIONS = 16
FIRING = 6400
LIVE = 100_000


@dataclass
class Server:
    box: Box
    url: str
    pid: int


Start = Callable[[Box, str | None], Server]  # The text is a webhook's URL; without one nobody is told.


def barkonce(box: Box, hook: str | None) -> Server:
    channel = f'[channel.hook]\nkind = "webhook"\nurl = "{hook}"'
    api = Listening(box, channel if hook else "[defaults]\nnotify = []")
    return Server(box, api.url, api.daemon.process.pid)


def alertmanager(box: Box, hook: str | None) -> Server:
    port = free_port()
    process = box.spawn(*peers.alertmanager(box, port, hook))
    eventually(lambda: peers.listens(port))
    return Server(box, f"http://127.0.0.1:{port}", process.pid)


@contextlib.contextmanager
def running(start: Start, outage: bool) -> Iterator[Server]:
    with fresh_box() as box:
        yield start(box, f"http://127.0.0.1:{free_port()}/" if outage else None)


def bodies(count: int, batch: int, mark: str = "") -> list[str]:
    """Alerts as Prometheus sends them."""
    times = {"startsAt": stamp(-60), "endsAt": stamp(3600)}
    alerts = [{"labels": {"alertname": f"HighLatency{n % 20}", "instance": f"web-{mark}{n}.example:9100",
                          "job": "node", "severity": "warning"},
               "annotations": {"summary": f"Requests to web-{n} take over 500 ms"},
               "generatorURL": "http://prometheus.example:9090/graph?g0.expr=latency+%3E+0.5"} | times
              for n in range(count)]
    return [json.dumps(alerts[at:at + batch], separators=(",", ":")) for at in range(0, count, batch)]


def fill(server: Server, count: int) -> None:
    for body in bodies(count, 640):
        subprocess.run(
            ["curl", "-fsS", "--oauth2-bearer", TOKEN, "--json", "@-", server.url + "/api/v2/alerts"],
            input=body.encode(), env=server.box.env, check=True)


def wrk(server: Server, lines: list[str]) -> float:
    """Requests a second, all of which must succeed."""
    printed = subprocess.run(
        ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-H", f"Authorization: Bearer {TOKEN}",
         "-s", Path(__file__).with_suffix(".lua"), server.url + "/api/v2/alerts",
         "--", server.box.write("bodies", "\n".join(lines))],
        capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in printed, printed
    return float(re.findall(r"Requests/sec:\s*(\S+)", printed)[0])


def repeats(start: Start, batch: int) -> float:
    with running(start, False) as server:
        fill(server, FIRING)
        return statistics.median(wrk(server, bodies(FIRING, batch)) for _ in range(ROUNDS)) * batch


def news(start: Start, outage: bool) -> float:
    rates = []
    for _ in range(ROUNDS):
        with running(start, outage) as server:
            rates.append(wrk(server, bodies(64, 64, "@-")) * 64)
    return statistics.median(rates)


def memory(start: Start, outage: bool) -> float:
    with running(start, outage) as server:
        fill(server, LIVE)
        time.sleep(1)
        return pss_mebibytes(server.pid)


def measure() -> list[Row]:
    def row(what: str, unit: str, target: float, figure: Callable[[Start], float]) -> Row:
        return Row(what, unit, figure(barkonce), "Alertmanager", figure(alertmanager), target, unit != "MiB")

    return [
        row("6,400 alerts posted again, one at a time", "alerts/s", 2, lambda start: repeats(start, 1)),
        row("The same in batches of 64", "alerts/s", 5, lambda start: repeats(start, 64)),
        row("New alerts in batches (ours are durable)", "alerts/s", 1, lambda start: news(start, False)),
        row("The same for a webhook that is down", "alerts/s", 1, lambda start: news(start, True)),
        row("Memory (PSS) with 100,000 live alerts", "MiB", 3, lambda start: memory(start, False)),
        row("The same for a webhook that is down", "MiB", 3, lambda start: memory(start, True))]
