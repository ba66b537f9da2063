"""Whatever is wrong in the configuration, all that can work does, and one message says what cannot."""

import pytest

from doubles import Webhook
from harness import eventually
from scenes import QUICK, Switch, minutes_from_now, told, with_hook

CONFIG = "barkonce/config"


def about(hook, alert):
    return [event for event in list(hook.events) if event["alert"] == alert]


def edit(box, old, new):
    file = box.path / "barkonce.toml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


MISTAKES = {
    "an unknown kind": ("[check.other]\nkind = 'htpp'\n", "check other"),
    "a misspelt key that decides the verdict": (
        "[check.other]\nkind = 'file'\npath = 'absent'\nexsits = false\n", "check other"),
    "a bad pattern": ("[check.other]\nkind = 'log'\nfiles = ['x']\npatterns = ['(']\n", "check other"),
    "a missing quote": ("[check.other]\nkind = 'command'\ncommand = 'false\n", "check other"),
    "an open list": ("[check.other]\nkind = 'command'\ncommand = ['false',\n", "check other"),
    "an open long string": ("[check.other]\nkind = 'command'\ncommand = \"\"\"false\n", "check other"),
    "a bad heading": ("[check.other\nkind = 'command'\ncommand = 'false'\n", "not valid TOML"),
    "a heading that comes twice": ("[channel.hook]\nkind = 'console'\n", "not valid TOML"),
    "a stray line": ("this is not TOML\n", "not valid TOML"),
    "another channel's secret file": (
        "[channel.other]\nkind = 'slack'\nurl_file = 'absent'\n", "channel other"),
    "a fallback to itself": ("[channel.other]\nkind = 'console'\nfallback = 'other'\n", "cycle"),
    "a window that would hold all": (
        "[maintenance.m]\nalert = ['x']\nfrom = '00:00'\nto = '24:00'\n", "maintenance m"),
    "a window with no days": ("[maintenance.m]\ndays = []\nfrom = '00:00'\nto = '24:00'\n", "maintenance m"),
    "a listener with no token": ("[listen]\naddress = '127.0.0.1:1'\n", "the listener"),
    "a cause with no pattern": ("[[cause]]\nclass = 'permanent'\n", "pattern: is required"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("command", ["run", "once", "report", "wrap"])
def test_a_mistake_elsewhere_stops_nothing_and_is_told_once(box, command, mistake):
    text, words = MISTAKES[mistake]
    api = Switch(box, failing=True)
    hook = with_hook(box, text, QUICK, api.config())
    box.run("validate", status=78)
    if command == "run":
        daemon = box.start()
        eventually(lambda: len(hook.events) >= 2)
        api.pass_runs()
        daemon.stop()
    for _ in range(2):
        if command == "once":
            assert "barkonce.toml:" in box.run("once", status=78).stderr
        elif command == "report":
            box.run("report", "job", "--fail")
        elif command == "wrap":
            box.run("wrap", "job", "--", "sh", "-c", "exit 3", status=3)
    failed = "api" if command in ("run", "once") else "job"
    assert sorted(told(hook, own=True)) == sorted([("firing", failed), ("firing", CONFIG)])
    assert words in about(hook, CONFIG)[0]["summary"]
    assert (about(hook, failed)[0]["cause"] or {}).get("class") != "permanent"
    assert box.states()[CONFIG] == "firing"


@pytest.mark.parametrize(
    "line",
    ["evry = '1s'", "description = 'ours'", "repeat = 5", "timeout = 5s", "notify = ['hok']", "notify = 7",
     "depends_on = ['nothing']", "depends_on = ['api']", "escalate = [{notify = ['hook']}]"],
)
def test_a_check_with_a_mistake_in_its_schedule_or_policy_still_pages(box, line):
    hook = with_hook(box, Switch(box, failing=True).config() + line + "\n")
    for _ in range(2):
        box.run("once", status=78)
    assert sorted(told(hook, own=True)) == [("firing", "api"), ("firing", CONFIG)]


@pytest.mark.parametrize("line", ["digest = 10s", "tempalte = 'x'", "fallback = 'hok'", "oops"])
def test_the_only_channel_works_in_spite_of_a_mistake_that_it_can_do_without(box, hook, line):
    box.configure(Switch(box, failing=True).config(), hook.config() + line + "\n")
    box.run("once", status=78)
    assert sorted(told(hook, own=True)) == [("firing", "api"), ("firing", CONFIG)]


def test_alerts_for_a_disabled_channel_go_to_its_fallback_or_to_the_usual_channels(box, hook):
    spare = box.keep(Webhook())
    box.configure(
        hook.config(), spare.config().replace("channel.hook", "channel.spare"),
        "[channel.a]\nkind = 'slack'\nurl_file = 'absent'\nfallback = 'spare'\n",
        "[channel.b]\nkind = 'slack'\nurl = '${UNSET_URL}'\n",
        Switch(box, "one", failing=True).config(notify=["a"]),
        Switch(box, "two", failing=True).config(notify=["b"]))
    box.run("once", status=78)
    assert ("firing", "one") in told(spare) and told(hook) == [("firing", "two")]


def test_it_is_told_hourly_and_a_disabled_check_keeps_its_state_and_its_place(box):
    hook = with_hook(box, "[check.app]\nkind = 'log'\nfiles = ['app.log']\n"
                          "patterns = ['(?P<instance>\\w+) broke']\n"
                          "clear_patterns = ['mended']\nrepeat = 'never'\n")
    box.write("app.log", "")
    minute = minutes_from_now()
    box.run("once")
    box.append("app.log", "disk broke\n")
    box.run("once")
    edit(box, "'log'", "'lgo'")
    box.append("app.log", "fan broke\n")
    for minutes in (1, 30, 59, 62):
        box.run("once", status=78, at=minute(minutes))
    assert box.states(at=minute(62))["app/disk"] == "unknown"
    edit(box, "'lgo'", "'log'")
    box.run("once", at=minute(63))
    assert told(hook, own=True) == [
        ("firing", "app/disk"), ("firing", CONFIG), ("reminder", CONFIG), ("firing", "app/fan")]
    assert box.states(at=minute(63))[CONFIG] == "ok"


def test_a_disabled_parent_holds_nothing(box):
    parent, child = Switch(box, "uplink", failing=True), Switch(box, failing=True)
    hook = with_hook(box, parent.config(), child.config(depends_on=["uplink"]))
    box.run("once")
    edit(box, '[check.uplink]\nkind = "command"', '[check.uplink]\nkind = "comand"')
    box.run("once", status=78)
    assert told(hook) == [("firing", "uplink"), ("firing", "api")]


def test_a_report_with_no_working_channel_waits_for_the_fix(box, hook):
    box.configure("[channel.hook]\nkind = 'webhook'\nurl_file = 'url'\n")
    assert "cannot read" in box.run("run", status=78).stderr
    assert "wait in the outbox" in box.run("report", "job", "--fail", status=78).stderr
    box.write("url", hook.url)
    box.run("once")
    assert told(hook) == [("firing", "job")]


@pytest.mark.parametrize("saved", ["", "[check.api\n", "only the channel", None])
def test_a_file_that_is_spoilt_under_the_daemon_is_told_before_the_next_start(box, saved):
    api = Switch(box)
    hook = with_hook(box, QUICK, api.config())
    file = box.path / "barkonce.toml"
    good = file.read_text()
    box.start()
    if saved is None:
        file.unlink()
    else:
        file.write_text(hook.config() if saved == "only the channel" else saved)
    assert "old one" in eventually(lambda: about(hook, CONFIG))[0]["summary"]
    api.fail()
    box.run("report", "job", "--fail")
    eventually(lambda: len(told(hook)) == 2)
    file.write_text(good)
    eventually(lambda: box.states()[CONFIG] == "ok")
    assert len(about(hook, CONFIG)) == 1


def test_an_empty_file_is_not_valid(box):
    box.write("barkonce.toml", "# nothing yet\n")
    for command in ("validate", "run", "once"):
        assert "would watch nothing" in box.run(command, status=78).stderr


def test_a_daemon_that_started_with_errors_takes_the_corrected_file(box):
    api = Switch(box, failing=True)
    hook = with_hook(box, QUICK, api.config().replace('"command"', '"comand"'))
    box.start()
    eventually(lambda: about(hook, CONFIG))
    edit(box, "comand", "command")
    eventually(lambda: told(hook) == [("firing", "api")])
    assert box.states()[CONFIG] == "ok"


def test_a_job_that_succeeds_still_tells_of_the_mistake(box):
    hook = with_hook(box)
    box.run("wrap", "job", "--", "true")
    box.append("barkonce.toml", "[check.x]\nkind = 'nothing'\n")
    box.run("wrap", "job", "--", "true")
    assert told(hook, own=True) == [("firing", CONFIG)]


def test_a_harmless_error_does_not_hide_a_later_one_that_stops_a_check(box):
    hook = with_hook(box, Switch(box).config(evry="1m"))
    box.run("once", status=78)
    edit(box, 'kind = "command"', 'kind = "comand"')
    box.run("once", status=78)
    assert told(hook, own=True) == [("firing", CONFIG), ("escalated", CONFIG)]


def test_a_report_under_an_empty_file_waits_for_the_real_channels(box, hook):
    box.write("barkonce.toml", "")
    box.run("report", "job", "--fail", status=78)
    box.configure(hook.config())
    box.run("once")
    assert told(hook) == [("firing", "job")]


@pytest.mark.parametrize("saved", ["", "database = 'other.db\n", None])
def test_a_spoilt_file_neither_hides_the_daemon_nor_runs_a_key_twice(box, hook, saved):
    file = box.write("barkonce.toml", "database = 'other.db'\n" + hook.config())
    box.start()
    box.run("wrap", "charge", "--key", "a", "--", "true")
    file.unlink() if saved is None else file.write_text(saved and saved + hook.config())
    box.run("report", "job", "--fail")
    box.run("wrap", "charge", "--key", "a", "--", "touch", "twice", status=1)
    eventually(lambda: told(hook) == [("firing", "job"), ("firing", "charge")])
    assert not (box.path / "twice").exists() and not (box.path / "state.db").exists()
