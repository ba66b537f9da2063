"""One step past each limit of the listener and of delivery: nothing is dropped in silence."""

import json
import re
import socket
import time

import pytest

from doubles import Answer, Telegram, Webhook
from harness import eventually
from listening import TOKEN, Listening, alert, stamp

REFUSED = "barkonce/gap:listen/alerts"
HEAD = f"POST /api/v2/alerts HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
FAST = {"FAKETIME_DONT_FAKE_MONOTONIC": "0"}


def refusals(hook):
    return [event for event in hook.events if event["alert"] == REFUSED]


def send(api, text):
    client = api.box.keep(socket.create_connection(("127.0.0.1", api.port), timeout=60))
    client.sendall(text.encode())
    return int(client.recv(100).split()[1])


def labelled(count):
    return {"labels": {f"l{n}": "x" for n in range(count)}}


def sized(size):
    return {"labels": {"a": "b"}, "annotations": {"c": ("x " * size)[:size - 3]}}


@pytest.mark.parametrize("body, most, status, words", [
    (lambda count: [labelled(count)], 128, 400, "at most 128 labels"),
    (lambda size: [sized(size)], 65536, 400, "at most 65536 bytes"),
    (lambda count: [{"labels": {"a": "b"}}] * count, 100_000, 413, "at most 100000 alerts"),
    (lambda size: "[]".ljust(size), 16 << 20, 413, "16777216 bytes"),
], ids=["labels", "alert", "post", "body"])
def test_a_post_at_a_limit_is_taken_and_one_past_it_pages(box, hook, body, most, status, words):
    api = Listening(box, hook.config())
    assert api.ask("POST", "/api/v2/alerts", body(most)).status in (200, 503)
    assert REFUSED not in box.states()
    assert api.ask("POST", "/api/v2/alerts", body(most + 1), {"User-Agent": "Prometheus/3"}).status == status
    [event] = eventually(lambda: refusals(hook))
    assert words in event["summary"] and "Prometheus/3" in event["summary"]


@pytest.mark.parametrize("act, words", [
    (lambda api: api.post(alert("Late", starts=stamp(9), ends=stamp(5)), status=400), "(Late): start time"),
    (lambda api: api.ask("POST", "/api/v2/alerts", "[{"), "not JSON"),
    (lambda api: api.ask("POST", "/api/v2/alerts", "[]", {"Content-Type": "text/plain"}), "text/plain"),
    (lambda api: api.ask("POST", "/api/v1/alerts", [alert()]), "not to /api/v1/alerts"),
    (lambda api: send(api, HEAD + "X: " + "x" * 40000), "32768 bytes"),
], ids=range(5))
def test_any_other_refusal_of_alerts_pages(box, hook, act, words):
    act(Listening(box, hook.config()))
    [event] = eventually(lambda: hook.events)
    assert event["alert"] == REFUSED and words in event["summary"]


def test_a_body_that_never_comes_pages(box, hook):
    api = Listening(box, hook.config())
    api.daemon.stop()
    box.start(env=box.faked_clock(FAKETIME="+0 x20", **FAST))
    assert send(api, HEAD + "Content-Length: 9\r\n\r\n[") == 408
    assert "took too long" in eventually(lambda: refusals(hook))[0]["summary"]


def test_a_stranger_or_another_request_pages_nobody(box, hook):
    api = Listening(box, hook.config())
    assert api.ask("POST", "/api/v2/alerts", "[{", token="wrong").status == 401
    assert send(api, HEAD.replace(TOKEN, "wrong") + "Content-Length: 99999999\r\n\r\n") == 413
    assert api.ask("POST", "/ping/alerts", "x", token=None).status == 404
    assert api.ask("POST", "/api/v2/silences", "[{").status == 400
    assert api.ask("GET", "/api/v2/alerts?filter=a").status == 400
    api.post(alert())
    assert box.states() == {"Down": "firing"}


def test_refusals_are_told_hourly_at_most_and_the_alert_ends_by_itself(box, hook):
    api = Listening(box, '[defaults]\nrepeat = "1s"', hook.config())
    for minutes, told in [(0, 1), (50, 1), (61, 2), (62, 2)]:
        api.daemon.stop()
        api.daemon = box.start(env=box.faked_clock(FAKETIME=f"+{minutes}m"))
        for _ in range(3):
            api.post({"labels": {}}, status=400)
        api.post(alert(n=str(minutes)))
        assert len(box.rows("history", REFUSED)) == told
    api.daemon.stop()
    box.run("once", at=time.time() + 133 * 60)
    assert [row["type"] for row in box.rows("history", REFUSED)] == ["firing", "reminder", "recovered"]


def test_more_events_than_a_digest_holds_are_all_counted(box):
    phone = box.keep(Telegram())
    api = Listening(box, phone.config(digest="1s"))
    api.post(*[alert(f"Rule{n % 150}", n=str(n)) for n in range(10_002)])

    def counted():
        return [int(found[1]) if (found := re.match(r"\S+ (\d+) alerts", message.text)) else 1
                for message in phone.messages]

    eventually(lambda: sum(counted()) >= 10_002, timeout=200)
    assert sum(counted()) == 10_002 and len(counted()) <= 3
    assert any(re.search(r"And \d+ more, all in the history", message.text) for message in phone.messages)


@pytest.mark.parametrize("kind, answer, delivered", [
    (Webhook, Answer(200, "x" * 65537), True),
    (Webhook, Answer(200, "ok", {f"X-{n}": "x" * 1000 for n in range(270)}), True),
    (Webhook, Answer(503, "x" * 65537), False),
    (Telegram, Answer(200, json.dumps({"ok": False, "description": "x" * 65536})), False),
], ids=range(4))
def test_a_reply_past_its_limit_is_a_delivery_or_is_kept(box, kind, answer, delivered):
    service = box.keep(kind())
    service.status = answer
    box.configure(service.config(retry={"attempts": 1}))
    box.run("report", "backup", "--fail", status=None)
    assert ("backup" in [row["alert"] for row in box.rows("outbox")]) != delivered
    assert box.rows("dead") == []


def test_a_wait_of_over_an_hour_counts_as_an_hour(box, hook):
    hook.script(Answer(429, "later", {"Retry-After": 86400}))
    box.configure(hook.config())
    box.run("report", "backup", "--fail", status=None)
    box.run("once", at=time.time() + 58 * 60, status=None)
    assert len(hook.requests) == 1
    box.run("once", at=time.time() + 61 * 60)
    assert "backup" in [event["alert"] for event in hook.events]
