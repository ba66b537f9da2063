"""Alertmanager's API for silences."""

import contextlib
import sqlite3
import time
import uuid
from urllib.parse import urlencode

import pytest

from harness import eventually
from listening import Listening, alert, stamp


@pytest.fixture
def api(box, hook):
    return Listening(box, hook.config())


def matcher(name="env", value="test", **more):
    return {"name": name, "value": value, "isRegex": False} | more


def silence(*matchers, **more):
    return {"matchers": matchers or [matcher()], "startsAt": stamp(-60), "endsAt": stamp(3600),
            "createdBy": "ops", "comment": "work"} | more


def create(api, body):
    reply = api.ask("POST", "/api/v2/silences", body)
    assert reply.status == 200, reply.text
    return api.get("/api/v2/silence/" + reply.json["silenceID"]).json


def test_a_silence_holds_by_label_across_a_crash_until_it_is_deleted(box, hook, api):
    made = create(api, silence(matcher("env", "te.t", isRegex=True), matcher("db", "main", isEqual=False)))
    assert made["status"] == {"state": "active"} and made["startsAt"] > stamp(-50)
    api.crash()
    api.post(alert(env="test"), alert(env="testing"), alert(env="test", db="main"))
    eventually(lambda: len(hook.events) == 2)
    [held] = api.alerts("active=false")
    assert held["labels"] == {"alertname": "Down", "env": "test"}
    assert held["status"] == {"state": "suppressed", "silencedBy": [made["id"]], "inhibitedBy": [],
                              "mutedBy": []}
    assert len(api.alerts("silenced=false")) == 2

    for _ in range(2):
        assert api.ask("DELETE", "/api/v2/silence/" + made["id"]).status == 200
    eventually(lambda: len(hook.events) == 3)
    assert hook.events[-1]["alert"] == "Down/env=test"
    assert [each["status"]["state"] for each in api.get("/api/v2/silences").json] == ["expired"]


def test_a_silence_that_has_not_begun_holds_nothing(hook, api):
    assert create(api, silence(startsAt=stamp(600)))["status"] == {"state": "pending"}
    api.post(alert(env="test"))
    eventually(lambda: hook.events)


def test_an_update_keeps_the_id_unless_the_matchers_change(api):
    made = create(api, silence())
    longer = create(api, made | {"endsAt": stamp(7200)})
    assert longer["id"] == made["id"] and longer["endsAt"] > made["endsAt"]
    other = create(api, made | {"matchers": [matcher(value="prod")]})
    assert [(each["id"], each["status"]["state"]) for each in api.get("/api/v2/silences").json] == [
        (other["id"], "active"), (made["id"], "expired")]
    assert api.get("/api/v2/silences?filter=env%3Dprod").json == [other]


def test_a_silence_from_the_command_line_can_be_extended(box, hook, api):
    box.run("silence", "Down/*", "1h")
    [listed] = api.get("/api/v2/silences").json
    assert create(api, listed | {"endsAt": stamp(7200)})["id"] == listed["id"]
    api.post(alert(n="1"))
    assert box.rows("status")[0]["held"] == "silence"


def test_any_name_and_annotations_are_kept_across_a_crash(box, api):
    notes = {"ticket.url": "https://tickets.example/1", "说明": "two\nlines"}
    given = notes | {"password": "hunter2hunter2"}
    made = create(api, silence(matcher("service name", "pay"), annotations=given))
    assert notes.items() < made["annotations"].items() and "hunter2" not in str(made)
    api.crash()
    assert api.get("/api/v2/silences?" + urlencode({"filter": '"service name"="pay"'})).json == [made]
    assert '{"service name"="pay"}' in box.run("silence").stdout
    api.post(alert(**{"service name": "pay"}))
    assert api.alerts()[0]["status"]["silencedBy"] == [made["id"]]
    assert create(api, silence())["annotations"] == {}


def test_they_are_listed_in_alertmanagers_order(api):
    times = [(-60, 100), (-60, 200), (300, 900), (400, 500)]
    live = [create(api, silence(startsAt=stamp(start), endsAt=stamp(end)))["id"] for start, end in times]
    ended = [create(api, silence())["id"] for _ in range(2)]
    for each in reversed(ended):
        before = stamp()
        eventually(lambda: stamp() > before)
        api.ask("DELETE", "/api/v2/silence/" + each)
    assert [each["id"] for each in api.get("/api/v2/silences").json] == live + ended


def test_lifting_a_silence_beside_many_alerts_releases_its_own(box, hook, api):
    made = [create(api, silence(matcher("n", pattern, isRegex=True)))["id"] for pattern in ("7", "x.*")]
    api.post(alert(n="7"), *(alert(n=f"x{n}") for n in range(500)))
    api.ask("DELETE", "/api/v2/silence/" + made[0])
    assert [event["alert"] for event in eventually(lambda: hook.events)] == ["Down/n=7"]
    assert [row["type"] for row in box.rows("history", "Down/n=7")] == ["firing", "action", "firing"]


def test_one_past_the_limit_is_refused_until_one_has_expired(box, api):
    api.daemon.stop()
    now = int(time.time() * 1000)
    stored = [(str(uuid.uuid4()), f"job{n}", now, now, now + 10**7) for n in range(10_000)]
    with contextlib.closing(sqlite3.connect(box.path / "state.db")) as database, database:
        database.executemany(
            "INSERT INTO silences (id, glob, starts_at, updated_at, ends_at) VALUES (?, ?, ?, ?, ?)", stored)
    box.start()
    refused = api.ask("POST", "/api/v2/silences", silence())
    assert refused.status == 429 and "10000 silences" in refused.json
    api.ask("DELETE", "/api/v2/silence/" + stored[0][0])
    assert create(api, silence())["status"] == {"state": "active"}


def test_bad_silences(api):
    for body, status in [(silence(endsAt=stamp(-1)), 400), (silence(startsAt=stamp(9000)), 400),
                         (silence(matcher(value=".*", isRegex=True)), 400), (silence(matcher("")), 400),
                         (silence(matcher(value="", isRegex=False)), 400),
                         (silence(annotations={"a": 1}), 400),
                         (silence(matcher(value="(", isRegex=True)), 400), (silence(comment=None), 422),
                         (silence() | {"matchers": []}, 422), (silence(comment=5), 400), ("[", 400),
                         (silence(id=str(uuid.uuid4())), 404), (silence(comment="x" * 70000), 413)]:
        reply = api.ask("POST", "/api/v2/silences", body)
        assert reply.status == status and reply.json, body
    assert api.get("/api/v2/silences").json == []


def test_unknown_ids(api):
    path = f"/api/v2/silence/{uuid.uuid4()}"
    missing, deleted = api.ask("GET", path), api.ask("DELETE", path)
    assert (missing.status, missing.text, deleted.status, deleted.json) == (404, "", 404, "silence not found")
    bad = api.ask("GET", "/api/v2/silence/17")
    assert (bad.status, bad.json["code"]) == (422, 601)
