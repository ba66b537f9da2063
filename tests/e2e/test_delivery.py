"""The rules of delivery, through the real binary."""

import time

import pytest

from doubles import Telegram, Webhook
from harness import eventually
from scenes import QUICK, QUICK_RETRY, Switch, drained, told, with_hook


@pytest.mark.parametrize(
    "status, kind", [(400, "request"), (401, "account"), (402, "account"), (403, "request"), (404, "request")]
)
def test_what_cannot_heal_gets_one_attempt(box, status, kind):
    hook = with_hook(box, Switch(box, failing=True).config())
    hook.status = status
    box.run("once")
    box.run("once")
    assert len(hook.requests) == 1
    [row] = box.rows("dead" if kind == "request" else "outbox")
    assert (row["alert"], row["channel"]) == ("api", "hook")
    assert [(each["class"], each["status"], each["error"]) for each in row["attempts"]] == [
        (kind, status, f"status {status}")
    ]


@pytest.mark.parametrize("status", [429, 503])
def test_what_can_heal_gets_four_and_then_goes_with_a_later_run(box, status):
    hook = with_hook(box, Switch(box, failing=True).config())
    hook.status = status
    box.run("once")
    times = [request.at for request in hook.requests]
    assert len(times) == 4
    for earlier, later, wait in zip(times, times[1:], (1, 2, 4)):
        assert wait <= later - earlier < wait * 1.5 + 1
    hook.status = None
    box.run("once")
    assert len(hook.requests) == 4, "the breaker is kept between runs"
    assert box.rows("status", "--channels")[0]["state"] == "open"
    box.run("once", at=time.time() + 60)
    assert told(hook) == [("firing", "api")]
    assert len({request.headers["webhook-id"] for request in hook.requests}) == 1


def test_an_alert_outlives_an_outage_and_a_kill_with_the_time_that_it_began(box):
    telegram = box.keep(Telegram())
    telegram.stop()
    api = Switch(box, failing=True)
    box.configure(telegram.config(**QUICK_RETRY), QUICK, api.config())
    daemon = box.start()
    [waiting] = eventually(lambda: [row for row in box.rows("outbox") if row["attempts"]])
    daemon.kill()
    box.start()
    telegram.start()
    drained(box)
    assert len(telegram.messages) == 1
    assert [row["at"] for row in box.rows("history", "api")] == [waiting["at"]]


def test_a_fault_that_came_and_went_in_an_outage_is_told_before_its_recovery(box):
    api, blip = Switch(box, failing=True), Switch(box, "blip", failing=True)
    hook = with_hook(
        box, QUICK, "notify_recovery = true", api.config(), blip.config(fire_after="1h"), **QUICK_RETRY
    )
    hook.stop()
    box.start()
    eventually(lambda: box.rows("outbox"))
    api.heal()
    blip.heal()
    eventually(lambda: box.rows("history", "api", "--type", "recovered"))
    hook.start()
    drained(box)
    assert told(hook) == [("firing", "api"), ("recovered", "api")]
    assert hook.events[0]["over"] is True


@pytest.mark.parametrize("double", [Webhook, Telegram])
def test_retry_after_is_kept_for_the_whole_channel(box, double):
    service = box.keep(double())
    service.retry_after = 3
    service.script(429)
    box.configure(
        service.config(), *(Switch(box, f"job{number}", failing=True).config() for number in range(5))
    )
    box.run("once")
    assert service.requests[1].at - service.requests[0].at >= 3
    deliveries = [row["deliveries"][0]["state"] for row in box.rows("history")]
    assert deliveries == ["delivered"] * 5
    assert all(
        sum(f"job{number}" in message.text for message in service.messages) == 1 for number in range(5)
    )


def test_a_channel_that_hangs_delays_no_check_and_no_other_channel(box):
    api, stuck = Switch(box), box.keep(Webhook())
    stuck.hang = True
    hook = with_hook(box, stuck.config("stuck", timeout="10m"), QUICK, api.config(notify_recovery=True))
    daemon = box.start()
    api.fail()
    eventually(lambda: hook.events and stuck.requests)
    api.heal()
    eventually(lambda: len(hook.events) == 2)
    daemon.kill()


def test_a_dead_token_halts_its_channels_until_a_test_succeeds(box):
    telegram, hook = box.keep(Telegram()), box.keep(Webhook())
    telegram.status = 401
    box.configure(
        telegram.config("phone", fallback="twin", digest="0s"),
        telegram.config("twin", fallback="hook"),
        hook.config(),
    )
    box.start()
    for name in ("one", "two"):
        box.run("report", name, "--fail")
    eventually(lambda: len(hook.events) == 3)
    assert sorted(told(hook, own=True)) == [
        ("firing", "barkonce/channel:phone"),
        ("firing", "one"),
        ("firing", "two"),
    ]
    assert len(telegram.requests) == 1
    assert [row["state"] for row in box.rows("status", "--channels")] == ["halted", "halted", "ok"]
    telegram.status = None
    box.run("test", "phone")
    box.run("report", "three", "--fail")
    eventually(lambda: any("three" in message.text for message in telegram.messages))
    assert box.states()["barkonce/channel:phone"] == "ok"


def test_a_new_credential_ends_a_halt(box):
    hook = with_hook(box, headers={"Authorization": "Bearer ${TOKEN}"})
    hook.script(401)
    box.run("report", "job", "--fail", env={"TOKEN": "expired-token"})
    box.run("once", env={"TOKEN": "expired-token"})
    assert len(hook.requests) == 1
    box.run("once", env={"TOKEN": "renewed-token"})
    assert told(hook) == [("firing", "job")]


def test_two_failing_channels_make_no_loop_of_alerts_about_alerts(box):
    other = box.keep(Webhook())
    hook = with_hook(box, other.config("other"))
    hook.status = other.status = 400
    box.run("report", "job", "--fail")
    box.run("once")
    assert sorted(row["alert"] for row in box.rows("history")) == [
        "barkonce/channel:hook",
        "barkonce/channel:other",
        "job",
    ]
    assert len(hook.requests) == len(other.requests) == 2


def test_dead_letters_are_shown_counted_retried_and_dropped(box):
    hook = with_hook(box)
    hook.script(404, 404)
    for name in ("one", "two"):
        box.run("report", name, "--fail")
        box.run("report", name, "--ok")
    one, two = box.rows("dead", "list")
    assert "status 404" in box.run("dead", "show", one["id"][:12]).stdout
    box.run("report", "three", "--fail")
    assert hook.events[0]["new_dead_letters"] == 2
    box.run("dead", "retry", one["id"])
    assert (hook.events[1]["id"], hook.events[1]["over"]) == (one["id"], True)
    box.run("dead", "drop", two["id"])
    assert box.rows("dead") == [] and len(hook.events) == 2
    box.run("dead", "retry", two["id"], status=1)


def test_give_up_after_makes_a_dead_letter(box):
    hook = with_hook(box, give_up_after="300ms", **QUICK_RETRY)
    hook.status = 503
    box.start()
    box.run("report", "job", "--fail")
    [letter] = eventually(lambda: box.rows("dead"))
    assert "give_up_after" in letter["reason"] and box.rows("outbox") == []
    hook.status = None
    eventually(lambda: hook.events)
    assert hook.events[0]["id"] == letter["id"], "it was still ON, and had reached no one"


@pytest.mark.parametrize("at_most_once, copies", [(True, 1), (False, 2)])
def test_a_lost_reply_is_resent_unless_at_most_once(box, at_most_once, copies):
    hook = with_hook(box, at_most_once=at_most_once, **QUICK_RETRY)
    hook.script(None, "drop")
    box.start()
    for name in ("warm", "job"):
        box.run("report", name, "--fail")
        drained(box)
    assert told(hook).count(("firing", "job")) == copies
    assert len(box.rows("dead")) == 2 - copies


def test_at_most_once_does_not_resend_after_a_kill_in_flight(box):
    hook = with_hook(box, at_most_once=True)
    hook.hang = True
    daemon = box.start()
    box.run("report", "job", "--fail")
    eventually(lambda: hook.requests)
    daemon.kill()
    hook.hang = False
    box.run("once")
    assert len(hook.requests) == 1 and len(box.rows("dead")) == 1


def test_min_severity_keeps_a_warning_out_until_it_gets_worse(box):
    hook = with_hook(box, min_severity="critical")
    box.run("report", "disk", "--fail", "--severity", "warning")
    assert hook.events == []
    box.run("report", "disk", "--fail")
    assert told(hook) == [("escalated", "disk")]


def test_without_secrets_a_report_waits_in_the_outbox(box):
    hook = with_hook(box, headers={"Authorization": "Bearer ${TOKEN}"})
    assert "outbox" in box.run("report", "job", "--fail").stderr
    assert len(box.rows("outbox")) == 1 and hook.requests == []
    box.run("once", env={"TOKEN": "a-made-up-token"})
    assert told(hook) == [("firing", "job")]


def test_the_deadman_is_pinged_only_while_all_is_healthy(box):
    api, deadman = Switch(box, failing=True), box.keep(Webhook())
    hook = with_hook(
        box, QUICK, api.config(), f"[deadman]\nurl = '{deadman.url}'\nevery = '100ms'", **QUICK_RETRY
    )
    daemon = box.start()
    eventually(lambda: len(deadman.requests) > 2)
    hook.status = 503
    box.run("report", "job", "--fail")
    eventually(lambda: daemon.log.count("not pinging") > 2)
    pings = len(deadman.requests)
    api.pass_runs(5)
    assert len(deadman.requests) == pings
    hook.status = None
    eventually(lambda: len(deadman.requests) > pings)


def test_retrying_two_dead_letters_of_one_incident_tells_its_recovery_once(box):
    hook = with_hook(box, "[defaults]\nnotify_recovery = true")
    hook.status = 400
    now = time.time()
    box.run("report", "job", "--fail", at=now - 7200)
    box.run("report", "job", "--fail", at=now - 60)
    box.run("report", "job", "--ok")
    assert len(box.rows("dead")) == 2
    hook.status = None
    box.run("dead", "retry", "--all")
    assert [kind for kind, _ in told(hook)] == ["firing", "reminder", "recovered"]
