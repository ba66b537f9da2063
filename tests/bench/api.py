"""The Alertmanager API under wrk, beside Alertmanager itself."""

import contextlib
import json
import random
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


Hook = Callable[[Box], str | None]


def nobody(_: Box) -> None:
    return None


def working(box: Box) -> str:
    return peers.Site(box).url


def dead(_: Box) -> str:
    return f"http://127.0.0.1:{free_port()}/"


@contextlib.contextmanager
def running(start: Start, hook: Hook) -> Iterator[Server]:
    with fresh_box() as box:
        yield start(box, hook(box))


def in_batches(alerts: list[dict[str, object]], batch: int) -> list[str]:
    times = {"startsAt": stamp(-60), "endsAt": stamp(3600)}
    return [json.dumps([alert | times for alert in alerts[at:at + batch]], separators=(",", ":"))
            for at in range(0, len(alerts), batch)]


def hosts(count: int, mark: str = "") -> list[dict[str, object]]:
    """Alerts as Prometheus sends them."""
    return [{"labels": {"alertname": f"HighLatency{n % 20}", "instance": f"web-{mark}{n}.example:9100",
                        "job": "node", "severity": "warning"},
             "annotations": {"summary": f"Requests to web-{n} take over 500 ms"},
             "generatorURL": "http://prometheus.example:9090/graph?g0.expr=latency+%3E+0.5"}
            for n in range(count)]


def pods(count: int) -> list[dict[str, object]]:
    """Longer ones, with more in them that is random."""
    chance = random.Random(1)

    def one(rule: str, team: str, pod: str) -> dict[str, object]:
        return {"labels": {"alertname": rule, "namespace": team, "pod": pod, "cluster": "eu-1",
                           "node": f"node-{chance.randrange(900)}", "job": "kube-state-metrics",
                           "severity": chance.choice(["warning", "critical"])},
                "annotations": {"summary": f"{rule} in {team}",
                                "description": f"Pod {team}/{pod} has been at {chance.random():.4f} of its "
                                               "limit for more than 15 minutes, and may soon be evicted.",
                                "runbook_url": f"https://runbooks.example/kubernetes/{rule.lower()}"},
                "generatorURL": f"http://prometheus.example:9090/graph?g0.expr={rule}+%3E+0&g0.tab=1"}

    return [one(f"KubeRule{chance.randrange(40)}", f"team-{chance.randrange(60)}",
                f"app{chance.randrange(500)}-{chance.randbytes(8).hex()}") for _ in range(count)]


def fill(server: Server, alerts: list[dict[str, object]]) -> None:
    for body in in_batches(alerts, 640):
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
    with running(start, nobody) as server:
        fill(server, hosts(FIRING))
        bodies = in_batches(hosts(FIRING), batch)
        return statistics.median(wrk(server, bodies) for _ in range(ROUNDS)) * batch


def news(start: Start, hook: Hook) -> float:
    with running(start, hook) as server:
        return wrk(server, in_batches(hosts(64, "@-"), 64)) * 64


def memory(start: Start, hook: Hook, alerts: list[dict[str, object]]) -> float:
    with running(start, hook) as server:
        fill(server, alerts)
        time.sleep(1)
        return pss_mebibytes(server.pid)


def measure() -> list[Row]:
    def row(what: str, unit: str, target: float, figure: Callable[[Start], float], rounds: int = 1) -> Row:
        """They take turns, so that a slow moment hits both alike."""
        ours, theirs = zip(*((figure(barkonce), figure(alertmanager)) for _ in range(rounds)))
        median = statistics.median
        return Row(what, unit, median(ours), "Alertmanager", median(theirs), target, unit != "MiB")

    down = "The same for a webhook that is down"
    return [
        row("6,400 alerts posted again, one at a time", "alerts/s", 3, lambda start: repeats(start, 1)),
        row("The same in batches of 64", "alerts/s", 8, lambda start: repeats(start, 64)),
        row("New alerts in batches (ours are durable)", "alerts/s", 0.5,
            lambda start: news(start, nobody), ROUNDS),
        row("The same for a webhook that works", "alerts/s", 0.5, lambda start: news(start, working), ROUNDS),
        row(down, "alerts/s", 0.5, lambda start: news(start, dead), ROUNDS),
        row("Memory (PSS) with 100,000 live alerts", "MiB", 1,
            lambda start: memory(start, nobody, hosts(LIVE)), ROUNDS),
        row(down, "MiB", 1, lambda start: memory(start, dead, hosts(LIVE)), ROUNDS),
        row("Memory with 100,000 longer alerts", "MiB", 1, lambda start: memory(start, nobody, pods(LIVE))),
        row(down, "MiB", 1, lambda start: memory(start, dead, pods(LIVE)))]
