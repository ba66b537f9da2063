"""Storms, dependencies, silences, acknowledgement, escalation and retention."""

import datetime
import time

from doubles import Telegram, Webhook
from doubles.server import toml_section
from harness import eventually
from scenes import QUICK, Switch, drained, minutes_from_now, told, with_hook


def test_five_hundred_alerts_in_five_seconds_make_at_most_three_messages(box):
    telegram = box.keep(Telegram())
    box.write("feed.log", "")
    box.configure(
        telegram.config(),
        "[check.feed]\nkind = 'log'\nfiles = ['feed.log']\npatterns = ['down: (?P<instance>\\w+)']",
    )
    box.start()
    box.run("once")
    for number in range(500):
        box.append("feed.log", f"down: host{number}\n")
        time.sleep(0.005)
    eventually(lambda: len(box.rows("history")) == 500)
    drained(box)
    assert len(telegram.messages) <= 3
    assert {row["deliveries"][0]["state"] for row in box.rows("history")} == {"delivered"}


def test_one_dead_uplink_is_one_message(box):
    parent = box.write("uplink.down", "")
    children = [Switch(box, f"child{number}", failing=True) for number in range(30)]
    slow_parent = "[check.uplink]\nkind = 'command'\ncommand = 'sleep 0.3; test ! -e uplink.down'"
    hook = with_hook(
        box,
        QUICK,
        "notify_recovery = true",
        slow_parent,
        *(child.config(depends_on=["uplink"], every="1s") for child in children),
    )
    for _ in range(2):
        daemon = box.start()
        children[-1].pass_runs(2)
        eventually(lambda: sum(row["held"] == "dependency" for row in box.rows("status")) == 30)
        drained(box)
        daemon.kill()
    assert told(hook) == [("firing", "uplink")]
    assert "uplink" in box.rows("why", "child0")[0]["reason"]

    box.start()
    for child in children[1:]:
        child.heal()
    parent.unlink()
    eventually(lambda: list(box.states().values()).count("ok") == 30 and len(hook.events) >= 3)
    drained(box)
    assert told(hook) == [("firing", "uplink"), ("recovered", "uplink"), ("firing", "child0")]


def test_under_once_a_child_waits_for_its_parent_too(box):
    parent = (
        "[check.uplink]\nkind = 'command'\ncommand = 'sleep 0.2; test ! -e uplink.down'\nrecover_after = '0s'"
    )
    hook = with_hook(box, Switch(box, failing=True).config(depends_on=["uplink"]), parent)
    down = box.write("uplink.down", "")
    box.run("once")
    assert told(hook) == [("firing", "uplink")]
    down.unlink()
    box.run("once")
    assert told(hook) == [("firing", "uplink"), ("firing", "api")]


def test_a_silence_outlives_a_restart_and_its_end_is_explained(box):
    api = Switch(box, failing=True)
    hook = with_hook(box, api.config(every="1h"))
    silence = box.run("silence", "a*", "1h", "-m", "moving house").stdout.strip()
    assert [(row["id"], row["comment"]) for row in box.rows("silence")] == [(silence, "moving house")]
    box.run("once")
    box.start()
    [why] = box.rows("why", "api")
    assert (why["held"], why["next_message"]) == ("silence", box.rows("silence")[0]["until"])
    assert box.rows("history")[0]["held"] == "silence" and hook.events == []
    box.run("unsilence", silence[:8])
    eventually(lambda: hook.events)
    assert "silence" in hook.events[0]["note"] and box.rows("silence") == []


def test_a_silence_ends_by_itself(box):
    hook = with_hook(box, Switch(box, failing=True).config(every="1h"))
    before = time.monotonic()
    box.run("silence", "api", "2s")
    box.start()
    eventually(lambda: hook.events)
    assert hook.requests[0].at - before >= 2 and told(hook) == [("firing", "api")]


def test_an_announced_alert_that_heals_under_a_silence_gets_its_recovery(box):
    hook = with_hook(box, "[defaults]\nnotify_recovery = true")
    box.run("report", "job", "--fail")
    box.run("silence", "job", "1h")
    box.run("report", "job", "--ok")
    box.run("report", "job", "--fail")
    assert told(hook) == [("firing", "job"), ("recovered", "job")]
    box.run("once", at=time.time() + 3601)
    assert told(hook)[2:] == [("firing", "job")]


def test_a_maintenance_window_keeps_its_own_zone_on_the_night_the_clocks_change(box):
    window = toml_section(
        "maintenance.nightly",
        alerts=["api"],
        days=["Sat"],
        to="04:00",
        timezone="Europe/Berlin",
        **{"from": "23:30"},
    )
    hook = with_hook(box, Switch(box, failing=True).config(), window)
    for moment, count in [
        ("2027-03-27T22:45", 0),
        ("2027-03-28T01:59", 0),
        ("2027-03-28T02:00", 1),
        ("2027-03-28T02:05", 1),
    ]:
        box.run("once", at=datetime.datetime.fromisoformat(moment + "+00:00").timestamp() + 1)
        assert len(hook.events) == count, moment


def test_escalation_goes_on_until_someone_acknowledges(box):
    pager, boss = box.keep(Webhook()), box.keep(Webhook())
    steps = [{"after": "15m", "notify": ["pager"]}, {"after": "30m", "notify": ["boss"]}]
    hook = with_hook(
        box, pager.config("pager"), boss.config("boss"), Switch(box, failing=True).config(escalate=steps)
    )
    clock = minutes_from_now()
    for minute in (0, 10, 15, 20):
        box.run("once", at=clock(minute))
    box.run("ack", "api", at=clock(21), env={"SUDO_USER": "operator"})
    box.run("once", at=clock(200))
    assert (told(hook), told(pager), told(boss)) == ([("firing", "api")], [("escalated", "api")], [])
    assert box.rows("status")[0]["held"] == "ack"
    assert "operator" in box.rows("history", "--type", "acked")[0]["note"]


def test_resolve_closes_an_alert_and_a_wrong_name_gets_a_hint(box):
    with_hook(box)
    box.run("report", "backup", "--fail")
    assert 'did you mean "backup"' in box.run("resolve", "bakup", status=1).stderr
    assert 'did you mean "backup"' in box.run("why", "bakup", status=1).stderr
    box.run("resolve", "back*")
    assert box.states() == {"backup": "ok"}


def test_buttons_obey_only_those_allowed_and_the_history_says_who(box):
    telegram = box.keep(Telegram())
    box.configure(telegram.config(buttons=True, allowed_users=[7]))
    box.start()
    box.run("report", "job", "--fail", "-m", "out of tape")
    [message] = eventually(lambda: telegram.messages)
    telegram.press(message, "Silence", user=8)
    telegram.press(message, "Silence", chat=99)
    telegram.press(message, "Ack")
    eventually(lambda: box.rows("status")[0]["held"] == "ack")
    assert "7" in box.rows("history", "--type", "acked")[0]["note"] and box.rows("silence") == []
    telegram.press(message, "Silence")
    eventually(lambda: box.rows("silence"))
    telegram.say("/status")
    eventually(
        lambda: any("held: silence" in each.text and "out of tape" in each.text for each in telegram.messages)
    )


def test_retention_keeps_open_alerts_and_undelivered_events(box):
    hook = with_hook(box, "[defaults]\nflap_window = '0s'")
    box.write("barkonce.toml", "retention = '7d'\n" + (box.path / "barkonce.toml").read_text())
    for name in ("open", "closed"):
        box.run("report", name, "--fail")
    box.run("report", "closed", "--ok")
    hook.script(404)
    box.run("report", "undelivered", "--fail")
    box.run("report", "undelivered", "--ok")
    box.run("once", at=time.time() + 8 * 86400)
    kept = [(row["type"], row["alert"]) for row in box.rows("history") if "barkonce" not in row["alert"]]
    assert kept == [("firing", "open"), ("firing", "undelivered")]
    assert "closed" not in box.states()


def test_the_database_stops_growing_after_its_retention(box):
    checks = [Switch(box, f"c{number}") for number in range(10)]
    with_hook(
        box, "[defaults]\nflap_window = '0s'\nrecover_after = '0s'", *(check.config() for check in checks)
    )
    box.write("barkonce.toml", "retention = '10h'\n" + (box.path / "barkonce.toml").read_text())
    clock, sizes = minutes_from_now(), []
    for hour in range(50):
        for check in checks:
            check.heal() if hour % 2 else check.fail()
        box.run("once", at=clock(hour * 60))
        sizes.append(sum(file.stat().st_size for file in box.path.glob("state.db*")))
    assert sizes[-1] < sizes[19] * 1.3
    assert len(box.rows("history")) <= 110


def test_resolve_also_forgets_the_lines_that_it_closed(box):
    hook = with_hook(box, "[check.errors]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['BAD']\ncount = 3")
    box.write("app.log", "")
    box.run("once")
    box.append("app.log", "BAD\n" * 3)
    box.run("once")
    box.run("resolve", "errors")
    box.run("once")
    box.append("app.log", "BAD\n")
    box.run("once")
    assert told(hook) == [("firing", "errors")] and box.states() == {"errors": "ok"}


def test_once_folds_checks_that_end_one_after_another(box):
    telegram = box.keep(Telegram())
    box.configure(telegram.config(digest="1m"), *(
        toml_section(f"check.c{n}", kind="command", command=f"sleep {n / 2}; false", timeout="1m")
        for n in range(7)))
    box.run("once")
    assert 1 <= len(telegram.messages) <= 2
    assert all(any(f"c{n}" in message.text for message in telegram.messages) for n in range(7))


def test_why_takes_a_key_for_a_key_and_not_for_a_glob(box):
    with_hook(box)
    for name in ("j/a*", "j/ab", "j/ac"):
        box.run("report", name, "--fail")
    assert box.run("why", "j/a*").stdout.count("The firing event") == 1
