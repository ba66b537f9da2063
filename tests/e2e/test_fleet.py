"""The `alertmanager` channel, against a double and against a real cluster of three."""

import json
import urllib.request

from doubles import Alertmanager, Webhook, toml_section
from harness import eventually, free_port

LEVELLED = """
    [check.load]
    kind = "nagios"
    command = "exit $(cat level)"
    every = "100ms"
    recover_after = "0s"
"""


def set_level(box, level):
    box.write("next", str(level)).rename(box.path / "level")


def severities(member):
    return [labels["severity"] for labels in member.firing]


def test_every_member_hears_of_the_host_even_with_nothing_to_tell(box):
    members = [box.keep(Alertmanager()) for _ in range(2)]
    box.configure(members[0].config(url=[member.url for member in members], resend="1s"))
    box.start()
    eventually(lambda: all(len(member.beats) >= 2 for member in members))
    beat = members[1].beats[-1]
    assert beat.json == [] and beat.headers["Barkonce-Refresh"] == "1" and beat.headers["Barkonce-Host"]


def test_no_set_of_labels_is_left_firing(box):
    member = box.keep(Alertmanager())
    set_level(box, 1)
    box.configure(member.config(), LEVELLED + 'labels = { "my-team" = "a" }')
    box.run("once")
    assert severities(member) == ["warning"] and member.firing[0]["my_team"] == "a"
    set_level(box, 2)
    box.run("once")
    assert severities(member) == ["critical"]
    set_level(box, 1)
    box.configure(member.config(), LEVELLED + 'labels = { "my-team" = "b" }')
    box.run("once")
    assert severities(member) == ["critical"]
    set_level(box, 0)
    box.run("once")
    assert member.firing == [] and len(member.alerts) == 2


def test_names_that_become_alike_lose_no_label(box):
    member = box.keep(Alertmanager())
    set_level(box, 2)
    box.configure(member.config(), LEVELLED + 'labels = { "a.b" = "1", "a-b" = "2", "a b" = "3" }')
    box.run("once")
    assert {"1", "2", "3"} < set(member.firing[0].values())


def test_a_member_that_was_away_catches_up(box):
    steady, away = box.keep(Alertmanager()), box.keep(Alertmanager())
    set_level(box, 2)
    box.configure(steady.config(url=[steady.url, away.url], resend="200ms"), LEVELLED)
    box.start()
    eventually(lambda: away.firing)
    away.stop()
    set_level(box, 0)
    eventually(lambda: not steady.firing)
    away.start()
    eventually(lambda: not away.firing)


def test_a_member_that_hangs_holds_up_no_other(box):
    stuck, well = box.keep(Alertmanager()), box.keep(Alertmanager())
    stuck.hang = True
    box.configure(well.config(url=[stuck.url, well.url], timeout="1h"))
    box.start()
    for name in ("one", "two"):
        box.run("report", name, "--fail")
    eventually(lambda: len(well.firing) == 2)


def test_a_silence_here_is_no_recovery_there(box):
    member = box.keep(Alertmanager())
    set_level(box, 2)
    box.configure(member.config(resend="100ms"), LEVELLED)
    box.start()
    eventually(lambda: member.firing)
    box.run("silence", "load", "1h")
    beats = len(member.beats)
    eventually(lambda: len(member.beats) > beats + 3)
    assert severities(member) == ["critical"]


class Cluster:
    def __init__(self, box):
        self.pager = box.keep(Webhook())
        settings = box.write("alertmanager.yml", f"""
            route: {{receiver: pager, group_by: [alertname, host], group_wait: 200ms, group_interval: 500ms,
                     routes: [{{receiver: nobody, matchers: [alertname=BarkonceHostAlive]}}]}}
            receivers: [{{name: nobody}}, {{name: pager, webhook_configs: [{{url: "{self.pager.url}"}}]}}]
            inhibit_rules:
              - source_matchers: [alertname=BarkonceHostAlive]
                target_matchers: [alertname=BarkonceHostSilent]
                equal: [host]
        """)
        addresses = [(f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}") for _ in range(3)]
        self.urls = [f"http://{web}" for web, _ in addresses]
        self.members = [box.spawn(
            "prometheus-alertmanager", f"--config.file={settings}", f"--storage.path={box.path / web}",
            f"--web.listen-address={web}", f"--cluster.listen-address={gossip}", "--cluster.peer-timeout=1s",
            "--cluster.gossip-interval=50ms", "--cluster.reconnect-interval=200ms",
            *(f"--cluster.peer={peer}" for _, peer in addresses)) for web, gossip in addresses]
        eventually(lambda: all(map(is_one_of_three, self.urls)), timeout=60)

    def told(self, status):
        return {alert["labels"]["alertname"] for event in self.pager.events for alert in event["alerts"]
                if alert["status"] == status}


def is_one_of_three(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{url}/api/v2/status") as reply:
            cluster = json.load(reply)["cluster"]
    except OSError:
        return False
    return cluster["status"] == "ready" and len(cluster["peers"]) == 3


def test_a_real_cluster_loses_nothing_with_a_member_and_pages_for_a_silent_host(box):
    cluster = Cluster(box)
    box.configure(toml_section("channel.fleet", kind="alertmanager", url=cluster.urls, resend="3s",
                               watchdog=True))
    daemon = box.start()
    jobs = [f"job{number}" for number in range(10)]
    for job in jobs:
        box.run("report", job, "--fail")
        if job == "job4":
            cluster.members[0].kill()
    eventually(lambda: cluster.told("firing") >= set(jobs))
    box.run("report", "job0", "--ok")
    eventually(lambda: cluster.told("resolved"))
    assert cluster.told("firing") == set(jobs) and box.rows("dead") == []

    daemon.kill()
    eventually(lambda: "BarkonceHostSilent" in cluster.told("firing"), timeout=40)
    assert cluster.told("resolved") == {"job0"}


def test_a_storm_is_forwarded_in_a_few_posts(box):
    member = box.keep(Alertmanager())
    box.write("feed.log", "")
    box.configure(member.config(), toml_section("check.feed", kind="log", files=["feed.log"],
                                                patterns=["down: (?P<instance>[0-9]+)"]))
    box.run("once")
    box.append("feed.log", "".join(f"down: {number}\n" for number in range(900)))
    box.run("once")
    assert len(member.firing) == 900 and len(member.requests) <= 5


def test_a_test_message_does_not_make_the_other_side_expect_the_host(box):
    member = box.keep(Alertmanager())
    box.configure(member.config(watchdog=True))
    box.run("test")
    [post] = member.requests
    assert "Barkonce-Host" not in post.headers
    assert [alert["labels"]["alertname"] for alert in post.json] == ["barkonce"]
