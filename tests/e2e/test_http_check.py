"""The checks that reach over the network: http, tcp and tls."""

import itertools
import os
import time
from collections import Counter

import pytest

from doubles import Answer, Authority, Double, toml_section
from harness import eventually, free_port
from probing import look


@pytest.fixture
def site(box):
    return box.keep(Double())


def drip():
    while True:
        yield b"x"
        time.sleep(0.02)


BALANCE = {"json": "/data/left", "min": 5}


@pytest.mark.parametrize("answer, expect, state, words", [
    (Answer(204), None, "ok", "HTTP 204"),
    (Answer(503), None, "firing", "HTTP 503"),
    (Answer(401), {"status": [200, 401]}, "ok", "HTTP 401"),
    (Answer(200), {"status": 204}, "firing", "HTTP 200"),
    (Answer(200, b"\xff all ready"), {"body": "re.dy$"}, "ok", "HTTP 200"),
    (Answer(200, "starting"), {"body": "ready"}, "firing", "lacks ready"),
    (Answer(200, {"suppressed": ["telegram"]}), {"body_absent": "suppressed"}, "firing", "holds suppressed"),
    (Answer(200, {"data": {"left": 5}}), BALANCE, "ok", "/data/left is 5"),
    (Answer(200, {"data": {"left": 4.99}}), BALANCE, "firing", "4.99, below 5"),
    (Answer(200, {"data": {"left": "0.50"}}), BALANCE, "firing", "0.5, below 5"),
    (Answer(200, {"data": {"left": None}}), BALANCE, "unknown", "null"),
    (Answer(200, {"data": {"left": "plenty"}}), BALANCE, "firing", "not a number"),
    (Answer(200, {"data": []}), BALANCE, "firing", "has no /data/left"),
    (Answer(200, "[" * 100000), BALANCE, "firing", "not JSON"),
    (Answer(200, {"a/b": [0, {"up": True}]}), {"json": "/a~1b/1/up", "equals": True}, "ok", "is true"),
    (Answer(200, '{"data": {"left": ' + "[" * 100000 + "]" * 100000 + "}}"), BALANCE, "firing", "an array"),
    (Answer(200, {f"k{n}": {} for n in range(200000)} | {"data": {"left": 9}}), BALANCE, "ok", "is 9"),
    (Answer(200, {"n": 3}), {"json": "/n", "equals": 3}, "ok", "is 3"),
    (Answer(200, {"s": "red"}), {"json": "/s", "equals": "green"}, "firing", '"red", not "green"'),
    (Answer(200, itertools.repeat(b"x" * 65536)), None, "ok", "HTTP 200"),
    (Answer(200, itertools.repeat(b"x" * 65536)), {"body_absent": "error"}, "firing", "longer than"),
    (Answer(200, "", {f"X-{n}": "x" * 1000 for n in range(400)}), None, "firing", "headers exceed"),
])
def test_a_reply_is_judged(box, hook, site, answer, expect, state, words):
    site.status = answer
    row = look(box, hook, kind="http", url=site.url, expect=expect, timeout="100s")
    assert row["state"] == state and words in row["summary"]


@pytest.mark.parametrize("answer, kind, words", [
    (Answer(402, {"error": {"message": "Insufficient credits"}}), "permanent", "Insufficient credits"),
    (Answer(429, {"error": {"type": "insufficient_quota"}}), "permanent", "insufficient_quota"),
    (Answer(502, "<html><head><title>Bad Gateway</title></head></html>"), "transient",
     "HTTP 502: Bad Gateway"),
    (Answer(301, "", {"Location": "/login?next=x"}), "unknown", "a redirect to /login"),
])
def test_a_failure_has_a_cause(box, hook, site, answer, kind, words):
    site.status = answer
    look(box, hook, kind="http", url=site.url)
    cause = hook.events[0]["cause"]
    assert cause["class"] == kind and words in cause["line"] and len(site.requests) == 1


def test_a_slow_reply_warns(box, hook, site):
    site.status = Answer(200, itertools.islice(drip(), 10))
    look(box, hook, kind="http", url=site.url, expect={"warning_time": "50ms", "time": "9s"})
    assert hook.events[0]["severity"] == "warning" and "above 50 ms" in hook.events[0]["summary"]


@pytest.mark.parametrize("statuses, timeout, state, requests", [
    ([503, 429], "20s", "ok", 3), ([404], "20s", "firing", 1), ([402], "20s", "firing", 1),
    ([503, 503], "900ms", "firing", 1)])
def test_what_can_heal_is_retried_within_the_timeout(box, hook, site, statuses, timeout, state, requests):
    site.script(*statuses)
    assert look(box, hook, kind="http", url=site.url, retries=2, timeout=timeout)["state"] == state
    assert len(site.requests) == requests


def test_a_request_is_sent_as_configured_and_its_secrets_stay_hidden(box, hook, site):
    site.status = Answer(401, "bad key opensesame or Zx81Zx81Zx81")
    box.env["THE_WORD"] = "opensesame"
    look(box, hook, kind="http", url=f"{site.url}/ask?k=Zx81Zx81Zx81", method="put", body="{}",
         headers={"Authorization": "Bearer ${THE_WORD}"})
    [request] = site.requests
    assert (request.method, request.body) == ("PUT", b"{}")
    assert request.headers["Authorization"] == "Bearer opensesame"
    assert hook.events[0]["cause"]["line"] == "HTTP 401: bad key *** or ***"
    assert hook.events[0]["summary"] == f"{site.url}/ask: HTTP 401"


def test_a_value_near_its_limit_fires_once(box, hook, site):
    """With a restart between every two values."""
    told = []
    for value in (91, 89, 91, 86, 91, 84, 89):
        site.status = Answer(200, {"used": value})
        look(box, hook, kind="http", url=site.url, expect={"json": "/used", "max": 90, "hysteresis": 5})
        told.append(len(hook.events))
    assert told == [1, 1, 1, 1, 1, 2, 2]
    assert [event["type"] for event in hook.events] == ["firing", "recovered"]


def test_a_warning_that_turns_critical_is_escalated(box, hook, site):
    for value in (30, 15, 4):
        site.status = Answer(200, {"data": {"left": value}})
        look(box, hook, kind="http", url=site.url, expect=BALANCE | {"warning_min": 20})
    assert [(event["type"], event["severity"]) for event in hook.events] == [
        ("firing", "warning"), ("escalated", "critical")]


def test_tcp_tells_an_open_port_from_a_closed_one(box, hook, site):
    assert look(box, hook, kind="tcp", address=f"127.0.0.1:{site.port}")["state"] == "ok"
    assert site.requests == []
    closed = look(box, hook, kind="tcp", address=f"127.0.0.1:{free_port()}")
    assert closed["state"] == "firing" and "Connection refused" in closed["summary"]


@pytest.mark.parametrize("certificate, severity, words", [
    ({"days_left": 90}, None, "expires in"),
    ({"days_left": 10}, "warning", "expires in"),
    ({"days_left": 2}, "critical", "expires in"),
    ({"days_left": -1}, "critical", "has expired"),
    ({"names": "DNS:other.example"}, "critical", "name"),
])
def test_tls_judges_the_certificate(box, hook, certificate, severity, words):
    site = box.keep(Double(tls=Authority(box.path).context(**certificate)))
    assert words in look(box, hook, kind="tls", address=f"127.0.0.1:{site.port}", ca_file="ca.pem")["summary"]
    assert [event["severity"] for event in hook.events] == ([severity] if severity else [])


def test_a_missing_ca_file_is_our_fault_and_not_the_site_s(box, hook):
    site = box.keep(Double(tls=Authority(box.path).context()))
    assert look(box, hook, kind="http", url=site.url, ca_file="absent.pem")["state"] == "unknown"


@pytest.mark.parametrize("kind", ["tcp", "tls", "http"])
def test_probes_leave_no_connection_open(box, kind):
    site = box.keep(Double(tls=Authority(box.path).context()))
    target = {"url": site.url} if kind == "http" else {"address": f"127.0.0.1:{site.port}"}
    box.configure(toml_section("check.it", kind=kind, every="100ms", ca_file=None if kind == "tcp"
                               else "ca.pem",
                               **target))
    box.start()
    eventually(lambda: site.connections >= 10)
    assert box.states() == {"it": "ok"}
    eventually(lambda: len(site.open_connections) <= 3)


def test_a_drip_and_a_silence_fail_at_their_timeout_and_run_again(box, hook):
    silent, dripping = box.keep(Double()), box.keep(Double())
    silent.hang = True
    dripping.serve = lambda request: Answer(200, drip())
    box.configure(hook.config(), *(
        toml_section(f"check.{name}", kind="http", url=site.url, every="100ms", timeout="300ms")
        for name, site in (("silent", silent), ("dripping", dripping))))
    box.start()
    eventually(lambda: min(len(silent.requests), len(dripping.requests)) >= 3 and len(hook.events) == 2)
    assert all("timed out" in event["summary"] for event in hook.events)


@pytest.mark.parametrize("count", [200, 2000])
def test_checks_that_hang_hold_up_no_other(box, site, count):
    stuck = box.keep(Double())
    stuck.hang = True
    box.configure('[defaults]\nevery = "2s"\ntimeout = "10m"', *(
        toml_section(f"check.c{n}", kind="http", url=f"{(site if n % 10 else stuck).url}/{n}")
        for n in range(count)))
    box.start()

    def three_rounds():
        rounds = Counter(request.target for request in list(site.requests))
        return len(rounds) == count * 9 // 10 and min(rounds.values()) >= 3
    eventually(three_rounds, timeout=90)
    assert len(stuck.requests) == count // 10


def test_a_stuck_name_lookup_times_out_and_holds_up_nothing(box, hook):
    # The resolver opens this file before it asks anyone, and opening a FIFO never returns.
    os.mkfifo(box.path / "aliases")
    box.env["HOSTALIASES"] = str(box.path / "aliases")
    row = look(box, hook, kind="http", url="http://no-such-name/", timeout="500ms")
    assert "Resolving timed out" in row["summary"] and len(hook.events) == 1


def test_a_name_in_a_url_is_not_taken_for_a_secret(box, hook, site):
    site.status = Answer(404, "no openclaw-gateway-2 in plainword")
    box.env["PLACE"] = "plainword"
    look(box, hook, kind="http", url=site.url + "/${PLACE}/openclaw-gateway-2")
    assert hook.events[0]["summary"] == f"{site.url}/***/openclaw-gateway-2: HTTP 404"
    assert hook.events[0]["cause"]["line"] == "HTTP 404: no openclaw-gateway-2 in ***"
