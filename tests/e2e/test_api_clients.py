"""The real clients of the API: amtool, Prometheus, and another barkonce."""

import json
import subprocess

from doubles import Webhook
from harness import Box, eventually, free_port
from listening import TOKEN, Listening


def test_amtool(box):
    api = Listening(box)

    def amtool(*arguments):
        done = subprocess.run(
            ["amtool", f"--alertmanager.url=http://ops:{TOKEN}@127.0.0.1:{api.port}", *arguments],
            env=box.env, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    amtool("alert", "add", "DiskFull", "sev=hi", "--annotation=summary=no room")
    assert "no room" in amtool("alert", "query", "sev=hi")
    assert "DiskFull" not in amtool("alert", "query", "sev=lo")
    made = amtool("silence", "add", "sev=~h.", "-a", "ops", "-c", "a new disk is coming").strip()
    assert "DiskFull" not in amtool("alert", "query")
    assert "DiskFull" in amtool("alert", "query", "--silenced", "-o", "extended")
    amtool("silence", "update", made, "-d", "3h")
    assert [each["id"] for each in json.loads(amtool("silence", "query", "-o", "json"))] == [made]
    amtool("silence", "expire", made)
    assert amtool("silence", "query", "-q") == ""
    assert "receiver: barkonce" in amtool("config", "show")
    assert "disabled" in amtool("cluster", "show")


def test_prometheus_scrapes_fires_and_resolves(box):
    hook = box.keep(Webhook())
    api = Listening(box, "[defaults]\nnotify_recovery = true", hook.config())
    target = {"authorization": {"credentials": TOKEN},
              "static_configs": [{"targets": [f"127.0.0.1:{api.port}"]}]}
    rule = {"alert": "NoSilence", "expr": "barkonce_silences_active == 0", "labels": {"severity": "warning"},
            "annotations": {"summary": "{{ $value }} silences"}}
    box.write("rules.yml", json.dumps({"groups": [{"name": "test", "rules": [rule]}]}))
    box.write("prometheus.yml", json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "200ms"}, "rule_files": ["rules.yml"],
        "alerting": {"alertmanagers": [target]}, "scrape_configs": [{"job_name": "self"} | target]}))
    box.spawn("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
              f"--web.listen-address=127.0.0.1:{free_port()}", "--rules.alert.resend-delay=100ms")

    [event] = eventually(lambda: hook.events, 60)
    assert event["alert"] == f"NoSilence/instance=127.0.0.1:{api.port},job=self,severity=warning"
    assert (event["summary"], event["severity"]) == ("0 silences", "warning")
    first = api.alerts()[0]["updatedAt"]
    eventually(lambda: api.alerts()[0]["updatedAt"] > first)
    box.run("silence", "something-else", "1h")
    eventually(lambda: len(hook.events) > 1, 60)
    assert [each["type"] for each in hook.events] == ["firing", "recovered"]


def test_a_host_forwards_its_cause_and_pages_when_it_goes_silent(box):
    hook = box.keep(Webhook())
    centre = Listening(box, 'host = "centre"', hook.config())
    edge = Box(box.path / "edge")
    edge.write("app.log", "")
    edge.configure(f"""
        host = "vps-1"
        [channel.centre]
        kind = "alertmanager"
        url = "{centre.url}"
        token = "{TOKEN}"
        resend = "3s"
        [check.loops]
        kind = "crashloop"
        files = ["app.log"]
        restart_pattern = "starting up"
        """)
    try:
        daemon = edge.start()
        edge.run("once")
        eventually(lambda: box.states() == {"barkonce/host:vps-1": "ok"})
        edge.append("app.log", "starting up\nError: 402 Insufficient credits\n" * 5)
        [event] = eventually(lambda: hook.events)
        assert (event["check"], event["host"]) == ("loops", "vps-1")
        assert event["cause"] == {"class": "permanent", "line": "Error: 402 Insufficient credits"}

        assert "is crash-looping" in centre.get("/").text

        daemon.kill()
        eventually(lambda: len(hook.events) == 2)
        assert (hook.events[1]["alert"], hook.events[1]["type"]) == ("barkonce/host:vps-1", "firing")
        assert box.states()[event["alert"]] == "firing"
        edge.start()
        eventually(lambda: box.states()["barkonce/host:vps-1"] == "ok")
        assert len(hook.events) == 2
    finally:
        edge.close()
