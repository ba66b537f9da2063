"""Alertmanager's API for alerts."""

import contextlib
import sqlite3
import time
from urllib.parse import urlencode

import pytest

from doubles import Webhook
from harness import eventually
from listening import Listening, alert, stamp
from scenes import QUICK_RETRY

ZERO = "0001-01-01T00:00:00.000Z"


@pytest.fixture
def api(box, hook):
    return Listening(box, hook.config())


def types(box):
    return [row["type"] for row in box.rows("history")]


def test_a_post_pages_once_however_often_it_is_repeated(box, hook, api):
    posted = alert("X", sev="hi", severity="Warning", annotations={"summary": "disk at 91%"},
                   starts=stamp(-60))
    for _ in range(5):
        assert api.post(posted).text == ""
    [event] = eventually(lambda: hook.events)
    assert event["alert"] == "X/sev=hi,severity=Warning"
    assert (event["severity"], event["summary"]) == ("warning", "disk at 91%")
    assert event["since"] == posted["startsAt"]
    assert types(box) == ["firing"]


def test_an_alert_is_listed_with_every_field(api):
    annotations = {"description": 'two\nlines, "quoted" \\ 中文'}
    api.post(alert("X", sev="hi", empty="", annotations=annotations, starts=ZERO, ends=ZERO)
             | {"generatorURL": "http://prometheus.example/graph"})
    [listed] = api.alerts()
    assert stamp(240) < listed.pop("endsAt") <= stamp(300)
    assert stamp(-60) < listed.pop("startsAt") <= listed.pop("updatedAt") <= stamp()
    assert listed == {"labels": {"alertname": "X", "sev": "hi"}, "annotations": annotations,
                      "generatorURL": "http://prometheus.example/graph", "fingerprint": "9001c42e7fd28a5f",
                      "receivers": [{"name": "hook"}],
                      "status": {"state": "active", "silencedBy": [], "inhibitedBy": [], "mutedBy": []}}


def test_overlapping_posts_keep_the_earliest_start_and_the_latest_words(api):
    early = "2020-01-01T01:00:00.123456789+01:00"
    for starts, summary in [(stamp(-10), "a"), (early, "a"), (stamp(), "b")]:
        api.post(alert(starts=starts, annotations={"summary": summary}))
    [listed] = api.alerts()
    assert (listed["startsAt"], listed["annotations"]) == ("2020-01-01T00:00:00.123Z", {"summary": "b"})


def test_a_resolved_alert_recovers_once_and_an_unknown_one_is_ignored(box, api):
    api.post(alert())
    for _ in range(3):
        api.post(alert(starts=stamp(-60), ends=stamp(-1)), alert("Other", ends=stamp(-1)))
    assert types(box) == ["firing", "recovered"]
    assert (api.alerts(), box.states()) == ([], {"Down": "ok"})


def test_an_alert_ends_by_itself_but_not_just_after_a_start(box, hook):
    api = Listening(box, hook.config())
    api.post(alert(ends=stamp(0.2)))
    time.sleep(0.5)
    assert box.states() == {"Down": "firing"}
    api.daemon.stop()
    box.start(env=box.faked_clock(FAKETIME="+0 x200", FAKETIME_DONT_FAKE_MONOTONIC="0"))
    eventually(lambda: types(box) == ["firing", "recovered"])


def test_fire_after_counts_from_the_senders_start(box):
    api = Listening(box, '[check.Down]\nkind = "push"\nfire_after = "10m"')
    api.post(alert(n="old", starts=stamp(-700)), alert(n="new", starts=stamp(-10)))
    assert box.states() == {"Down/n=new": "pending", "Down/n=old": "firing"}


def test_what_got_a_200_survives_kill_9(box, api):
    api.post(*[alert(n=str(n), annotations={"summary": f"number {n}"}) for n in range(600)])
    api.post(alert(n="0", ends=stamp(-1)))
    before = api.alerts()
    api.crash()
    assert len(before) == 599 and api.alerts() == before
    api.post(alert(n="1", annotations={"summary": "number 1"}))
    assert types(box).count("firing") == 600


def test_only_what_is_on_disk_gets_a_200_while_the_store_is_locked(box, api):
    api.post(alert("Old"))
    with contextlib.closing(sqlite3.connect(box.path / "state.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        api.post(alert("New"), status=503)
        api.post(alert("New"), status=503)
        api.post(alert("Old", ends=stamp(900)))
    eventually(lambda: api.ask("POST", "/api/v2/alerts", [alert("New")]).status == 200)
    api.daemon.kill()
    assert box.states()["New"] == "firing"


def test_no_two_label_sets_share_a_key(box, api):
    sets = [{"alertname": "A", "a": "1,b=2"}, {"alertname": "A", "a": "1", "b": "2"},
            {"alertname": "A/a=1", "b": "2"}, {"alertname": "A/a=1,b=2"}, {"a": "1", "b": "2"},
            {"alertname": "A", "a": "x\ny"}, {"alertname": "A", "a": "x y"}, {"alertname": "A", "a": "x,y"},
            {"alertname": "A", "a": "x" * 3000 + "1"}, {"alertname": "A", "a": "x" * 3000 + "2"},
            {"alertname": "A", "a=1,b": "2"}, {"alertname": "A", "a=x": "y"}, {"alertname": "A", "a": "x=y"},
            {"alertname": "A", "a": "x", "y,z": "1"}, {"alertname": "A", "a": "x,y", "z": "1"},
            {"alertname": "A", "a\nb": "1"}, {"alertname": "A", "a b": "1"},
            {"alertname": "barkonce"}, {"alertname": "posted:barkonce"}]
    for _ in range(2):
        api.post(*[{"labels": labels} for labels in sets])
    assert len(box.states()) == len(types(box)) == len(sets)
    assert {"A/a=1,b=2", "A/a=x,y", "posted:barkonce"} <= set(box.states())
    assert sorted(sorted(each["labels"].items()) for each in api.alerts()) == sorted(
        sorted(labels.items()) for labels in sets)


def test_a_post_cannot_take_over_another_kind_of_alert(box):
    api = Listening(box, '[check.api]\nkind = "command"\ncommand = ["false"]')
    box.run("report", "backup", "--fail")
    eventually(lambda: box.states().get("api") == "firing")
    api.post(alert("api"), alert("backup"))
    api.post(alert("api", ends=stamp(-1)), alert("backup", ends=stamp(-1)))
    assert box.states() == {"api": "firing", "backup": "firing", "posted:api": "ok", "posted:backup": "ok"}
    assert [each["labels"] for each in api.alerts()] == [
        {"alertname": name, "severity": "critical"} for name in ("api", "backup")]


def test_secrets_in_labels_and_annotations_are_masked(box, hook, api):
    secrets = ["sk-" + "a1" * 12, "sk-" + "b2" * 12, "hunter2hunter2", "opensesame"]
    for key in secrets[:2] * 2:
        api.post(alert(key=key, password=secrets[2], secret="tls-cert", annotations={"note": f"with {key}"})
                 | {"generatorURL": f"http://user:{secrets[3]}@prometheus.example/"})
    eventually(lambda: len(hook.events) == 2)
    assert hook.events[0]["labels"]["secret"] == "tls-cert" and types(box) == ["firing"] * 2
    seen = str(hook.events) + str(api.alerts()) + api.daemon.log
    seen += "".join(file.read_text("latin-1") for file in box.path.glob("state.db*") if file.is_file())
    assert [secret for secret in secrets if secret in seen] == []


@pytest.mark.parametrize("body, status, code", [
    ("[{", 400, 400), ("{}", 400, 400), ('[{"labels":{"a":1}}]', 400, 400), ("[" * 5000, 400, 400),
    ('[{"labels":{"a":"b"},"endsAt":"soon"}]', 400, 400), ("[1]", 400, 400), ("[{}]", 422, 602)],
    ids=lambda value: str(value)[:20])
def test_a_body_outside_the_schema_stores_nothing(api, body, status, code):
    reply = api.ask("POST", "/api/v2/alerts", body.replace("[", '[{"labels":{"good":"yes"}},', 1))
    assert (reply.status, reply.json["code"]) == (status, code) and reply.json["message"]
    assert api.alerts() == []


def test_a_bad_alert_is_named_and_the_rest_are_taken(api):
    for bad, words in [({"labels": {}}, "at least one label"), (alert(**{"": "x"}), "invalid label name"),
                       (alert(starts=stamp(9), ends=stamp(5)), "start time"),
                       (alert(**{f"l{n}": "x" for n in range(128)}), "at most 128 labels"),
                       (alert(annotations={"a": "x" * 70000}), "at most 65536 bytes")]:
        assert words in api.post(bad, alert("Good", why=words), status=400).json
    assert [each["labels"]["alertname"] for each in api.alerts()] == ["Good"] * 5
    assert api.ask("POST", "/api/v2/alerts", "[]", {"Content-Type": "text/plain"}).json["code"] == 415


def test_a_body_is_read_as_go_would_read_it(api):
    body = b'\xef\xbb\xbf[\r\n{"Labels":{"alertname":"old","alertname":"caf\xe9","x":null},"endsAt":null}]\n'
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    assert api.ask("POST", "/api/v2/alerts", body, headers).status == 200
    assert api.alerts()[0]["labels"] == {"alertname": "caf\ufffd"}


def test_filters(api):
    api.post(alert("A", sev="hi"), alert("B", sev="high"), alert("C"), alert("D", sev='a "b", c'))

    def names(*filters, **more):
        query = urlencode([("filter", each) for each in filters] + list(more.items()))
        return "".join(each["labels"]["alertname"] for each in api.alerts(query))

    assert names("sev=hi") == names('sev = "hi"') == names("sev=~h.") == "A"
    assert (names("sev!=hi"), names('sev!~"hi.*"'), names('sev=""')) == ("BCD", "CD", "C")
    assert (names("sev=~hi.*", "alertname!=A"), names(r'sev="a \"b\", c"')) == ("B", "D")
    assert (names(receiver="ho.*"), names(receiver="ho"), names(active="false")) == ("ABCD", "", "")
    for bad in ("filter=sev", "filter=sev%3D~(", "receiver=("):
        reply = api.ask("GET", "/api/v2/alerts?" + bad)
        assert reply.status == 400 and isinstance(reply.json, str)


@pytest.mark.parametrize("name, written", [
    ("service.name", "service.name"), ("9-lives", '"9-lives"'), ("服务🙂", "服务🙂"), ("a b=c", '"a b=c"'),
    ('say "a"\t', r'"say \"a\"\t"')])
def test_any_text_is_a_name(box, hook, api, name, written):
    posted = alert(annotations={name: "a", "runbook-url": "b"}, **{name: "pay"})
    api.post(posted, alert("Other"))
    eventually(lambda: [event for event in hook.events if event["labels"].get(name) == "pay"])
    api.crash()
    for condition in ('="pay"', " =~ p.y", '!=""'):
        [listed] = api.alerts(urlencode({"filter": written + condition}))
        assert (listed["labels"], listed["annotations"]) == (posted["labels"], posted["annotations"])
    api.post(posted | {"endsAt": stamp(-1)})
    assert types(box) == ["firing", "firing", "recovered"]


def test_a_secret_is_masked_as_a_name_too(box, api):
    key = "sk-" + "a1" * 12
    api.post(alert(annotations={key: "a"}, **{key: "b"}))
    [listed] = api.alerts()
    assert key not in str(listed) + str(box.rows("history"))


def test_receivers_health_and_readiness(api):
    api.post(alert())
    assert api.get("/api/v2/receivers").json == [{"name": "hook"}]
    for condition, count in [('name="hook"', 1), ('name!="hook"', 0), ('team="db"', 0)]:
        query = urlencode({"receiver_matchers": condition})
        assert len(api.alerts(query)) == len(api.get("/api/v2/receivers?" + query).json) == count
    for path in ("/-/healthy", "/-/ready"):
        assert api.ask("GET", path, token=None).text == "OK"
        assert api.ask("HEAD", path, token=None).status == 200


def test_an_alert_in_a_maintenance_window_is_muted_by_it(box):
    api = Listening(box, '[maintenance.always]\nalerts = ["Down"]\nfrom = "00:00"\nto = "00:00"')
    api.post(alert())
    [listed] = api.alerts()
    assert (listed["status"]["state"], listed["status"]["mutedBy"]) == ("suppressed", ["always"])


def test_repeats_bring_reminders_unless_silenced(box, hook):
    api = Listening(box, '[defaults]\nrepeat = "300ms"', hook.config())
    api.post(alert("Loud"), alert("Quiet"))
    box.run("silence", "Quiet", "1h")

    def reminded():
        api.post(alert("Loud"), alert("Quiet"))
        return [event["alert"] for event in hook.events if event["type"] == "reminder"][1:]

    assert set(eventually(reminded)) == {"Loud"}


def test_a_storm_is_whole_in_the_history_but_not_in_the_log(box):
    api = Listening(box, "[defaults]\nnotify = []")
    api.post(*[alert(n=str(n)) for n in range(1500)])
    assert len(types(box)) == 1500
    assert api.daemon.log.count("firing Down") == 1000 and "barkonce history" in api.daemon.log


def test_a_long_outbox_survives_a_crash_and_each_alert_keeps_its_history(box):
    hook = box.keep(Webhook())
    hook.status = 503
    api = Listening(box, hook.config(**QUICK_RETRY), "[check.Filler]\nkind = 'push'\nnotify = []")
    first = alert("First", annotations={"summary": "the first"})
    api.post(first, *(alert(n=str(number)) for number in range(600)))
    api.post(*(alert("Filler", n=str(number)) for number in range(9000)))
    api.crash()
    box.run("resolve", "First")
    assert [row["type"] for row in box.rows("history", "First")] == ["firing", "recovered"]
    assert [row["type"] for row in box.rows("history", "Firs*", "--limit", 1)] == ["recovered"]
    hook.status = None
    eventually(lambda: len(hook.events) >= 601, timeout=200)
    assert sorted(event["alert"] for event in hook.events) == sorted(
        ["First", *(f"Down/n={number}" for number in range(600))])
