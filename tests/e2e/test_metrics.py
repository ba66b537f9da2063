"""/metrics."""

import subprocess

from doubles import Webhook
from harness import eventually
from listening import Listening, alert


def samples(api):
    lines = api.get("/metrics").text.splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines if line[0] != "#"]
    return {name: float(value) for name, value in pairs}


def test_the_figures_follow_what_happens_and_pass_promtool(box):
    good, down = box.keep(Webhook()), box.keep(Webhook())
    down.status = 503
    api = Listening(box, good.config("good"), down.config("down", retry={"base": "10ms"}),
                    "[check.'a \"b\" \\c']\nkind = 'command'\ncommand = ['true']\nevery = '1h'")
    runs = r'barkonce_check_runs_total{check="a \"b\" \\c",kind="command"}'
    eventually(lambda: samples(api)[runs])
    for _ in range(10):
        api.post(alert())
    eventually(lambda: samples(api)['barkonce_messages_sent_total{channel="good"}'] == 2)

    seen = samples(api)
    assert seen['barkonce_alerts{state="firing"}'] == 2  # The alert, and the one about the channel.
    assert seen['barkonce_breaker_open{channel="down"}'] == 1
    assert seen['barkonce_breaker_open{channel="good"}'] == 0
    assert seen['barkonce_delivery_attempts_total{channel="down",class="transient"}'] == 4
    assert seen[runs] == 1
    assert seen["barkonce_messages_saved"] >= 9
    assert seen["barkonce_outbox_waiting"] == 1 and seen["barkonce_outbox_oldest_age_seconds"] > 0
    done = subprocess.run(["promtool", "check", "metrics"], input=api.get("/metrics").text,
                          capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert api.ask("GET", "/healthz", token=None).status == 200
    assert api.ask("GET", "/healthz?strict", token=None).status == 503
