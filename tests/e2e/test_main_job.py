"""One fault, one message: through restarts, kills, reloads and cron."""

import os
import subprocess
import time

import pytest

from doubles import Telegram
from harness import BINARY, eventually
from scenes import QUICK, Supervisord, Switch, drained, minutes_from_now, told, with_hook


def test_once_every_five_minutes_through_a_four_hour_fault(box):
    hook = with_hook(box, Switch(box, failing=True).config())
    clock = minutes_from_now()
    for minute in range(0, 240, 5):
        assert box.run("once", at=clock(minute)).stderr == ""
    assert told(hook) == [("firing", "api")] + [("reminder", "api")] * 3


def test_a_real_loop_pages_telegram_once_through_three_kills_and_a_reload(box):
    telegram = box.keep(Telegram())
    supervisor = Supervisord(box, gateway="echo 'Error: 402 Insufficient credits'; exit 1")
    box.configure(telegram.config(digest="0s"), supervisor.config())
    daemon = box.start()
    supervisor.start()
    eventually(lambda: telegram.messages, timeout=60)
    drained(box)
    for _ in range(3):
        daemon.kill()
        daemon = box.start()
        supervisor.pass_starts("gateway", 1)
    daemon.reload()
    supervisor.pass_starts("gateway", 2)
    daemon.stop()
    [message] = telegram.messages
    assert "gateway is crash-looping on" in message.text.splitlines()[0]
    assert "402 Insufficient credits" in message.text


def test_twenty_changes_of_state_in_an_hour_make_two_messages(box):
    api = Switch(box)
    hook = with_hook(box, api.config())
    clock = minutes_from_now()
    for change in range(20):
        api.heal() if change % 2 else api.fail()
        for minute in (0, 2):
            box.run("once", at=clock(change * 2.9 + minute))
    assert [(event["type"], event["flapping"]) for event in hook.events] == [
        ("firing", False),
        ("firing", True),
    ]


def test_kills_repeat_nothing_and_a_healing_while_down_is_told_once(box):
    api = Switch(box, failing=True)
    hook = with_hook(box, QUICK, api.config(notify_recovery=True))
    for heal in (False, False, False, True, True):
        if heal:
            api.heal()
        daemon = box.start()
        api.pass_runs()
        eventually(lambda: len(hook.events) == (2 if heal else 1))
        drained(box)
        daemon.kill()
    assert told(hook) == [("firing", "api"), ("recovered", "api")]


def test_a_reload_keeps_state_and_closes_only_what_was_removed(box):
    checks = [Switch(box, f"c{number}", failing=True).config(every="1s") for number in range(20)]
    fresh = Switch(box, "fresh")
    hook = with_hook(box, QUICK, *checks)
    daemon = box.start()
    eventually(lambda: len(hook.events) == 20)
    box.configure(hook.config(), QUICK, fresh.config(), *reversed(checks[1:]))
    daemon.reload()
    fresh.pass_runs(15)
    assert box.states() == {"fresh": "ok"} | {f"c{number}": "firing" for number in range(1, 20)}
    assert [row["alert"] for row in box.rows("history", "--type", "recovered")] == ["c0"]
    assert len(hook.events) == 20


def test_a_bad_file_leaves_the_old_configuration_running(box):
    api = Switch(box)
    hook = with_hook(box, QUICK, api.config())
    daemon = box.start()
    box.configure("[check.api]\nkind = 'comand'")
    daemon.reload()
    api.fail()
    eventually(lambda: hook.events)
    assert "barkonce.toml:3" in daemon.log


def test_a_hold_runs_on_through_a_restart(box):
    hook = with_hook(box, Switch(box, failing=True).config(fire_after="10m"))
    clock = minutes_from_now()
    for minute in (0, 4, 6, 9):
        box.run("once", at=clock(minute))
    assert (box.states(), hook.events) == ({"api": "pending"}, [])
    box.run("once", at=clock(10))
    assert told(hook) == [("firing", "api")]


def test_one_success_between_failures_clears_nothing(box):
    api = Switch(box)
    hook = with_hook(box, api.config(recover_after="2m", notify_recovery=True))
    clock = minutes_from_now()
    for minute in range(50):
        api.heal() if minute % 2 else api.fail()
        box.run("once", at=clock(minute))
    box.run("once", at=clock(50))
    assert told(hook) == [("firing", "api")]
    box.run("once", at=clock(51))
    assert told(hook) == [("firing", "api"), ("recovered", "api")]


def test_a_check_that_cannot_see_recovers_nothing_and_says_so(box):
    probe = box.write("probe", "#!/bin/sh\nexit 1\n")
    probe.chmod(0o755)
    hook = with_hook(
        box,
        QUICK,
        "[check.api]\nkind = 'command'\ncommand = ['./probe']\n"
        "unknown_after = '500ms'\nnotify_recovery = true",
    )
    box.start()
    eventually(lambda: hook.events)
    away = probe.rename(box.path / "away")
    eventually(lambda: ("firing", "barkonce/check:api") in told(hook, own=True))
    assert box.states()["api"] == "unknown"
    away.rename(probe)
    eventually(lambda: ("recovered", "barkonce/check:api") in told(hook, own=True))
    assert box.states()["api"] == "firing"
    assert told(hook) == [("firing", "api")]


@pytest.mark.parametrize("step", ["+1d", "-1d"])
def test_a_step_of_the_clock_brings_no_storm_and_no_stall(box, step):
    api, slow = Switch(box, failing=True), Switch(box, "slow", failing=True)
    hook = with_hook(box, QUICK, api.config(), slow.config(fire_after="1h"))
    clock = box.write("clock", "+0")
    daemon = box.start(env=box.faked_clock(FAKETIME_TIMESTAMP_FILE=str(clock), FAKETIME_NO_CACHE="1"))
    eventually(lambda: hook.events)
    slow.pass_runs()
    box.write("next", step).rename(clock)
    eventually(lambda: "clock jumped" in daemon.log)
    api.pass_runs(5)
    assert told(hook) == [("firing", "api")]


def test_after_a_stall_a_check_runs_once_and_not_once_for_each_missed_turn(box):
    api = Switch(box)
    with_hook(box, api.config(every="200ms"))
    daemon = box.start()
    api.pass_runs()
    daemon.process.send_signal(19)
    time.sleep(2)
    before, resumed = api.runs, time.monotonic()
    daemon.process.send_signal(18)
    api.pass_runs(2)
    assert api.runs - before <= 3 + (time.monotonic() - resumed) / 0.2


def test_a_second_daemon_is_refused_and_once_goes_through_the_first(box):
    api = Switch(box)
    hook = with_hook(box, api.config(every="1h"))
    box.start()
    eventually(lambda: api.runs)
    assert "already running" in box.run("run", status=1).stderr
    api.fail()
    box.run("once")
    eventually(lambda: told(hook) == [("firing", "api")])


def test_overlapping_runs_of_once_never_send_twice(box):
    hook = with_hook(box, "[check.api]\nkind = 'command'\ncommand = 'sleep 0.1; false'")
    runs = [subprocess.Popen([BINARY, "once", "-c", box.config], env=box.env) for _ in range(8)]
    assert [run.wait(60) for run in runs] == [0] * 8
    assert told(hook) == [("firing", "api")]


def test_ending_once_ends_its_commands(box):
    box.configure(
        "[check.slow]\nkind = 'command'\ncommand = 'echo $$ > pid; exec sleep 600'\ntimeout = '10m'"
    )
    once = box.spawn(BINARY, "once", "-c", box.config)
    pid = int(eventually(lambda: (box.path / "pid").exists() and (box.path / "pid").read_text()))
    once.terminate()
    assert once.wait(20) == 1
    eventually(lambda: not os.path.exists(f"/proc/{pid}/fd/0"))


def test_with_no_channel_alerts_go_to_the_console(box):
    box.configure(Switch(box, failing=True).config())
    assert "api" in box.run("once").stdout
    assert box.run("once").stdout == ""
