"""The configuration's errors, and the commands that read."""

import csv
import io
import json
import os
import pty
import re
import subprocess
import unicodedata

import pytest

from harness import BINARY, eventually
from scenes import Switch, minutes_from_now, with_hook


def barkonce(box, *arguments, **env):
    return subprocess.run([BINARY, *arguments], env=box.env | env, cwd="/", capture_output=True, text=True)


def test_every_error_is_listed_at_once_with_its_line(box):
    box.write("conf.d/more.toml", "[check.extra]\nkind = 'command'\ncommand = 'true'\nseverty = 'info'\n")
    box.write(
        "barkonce.toml",
        """\
        include = ["conf.d/*.toml"]
        [defaults]
        evrey = "30s"
        timeout = 10
        [channel.phone]
        kind = "telegram"
        token = "${NO_SUCH_VARIABLE}"
        fallback = "hok"
        [channel.hook]
        kind = "webhok"
        [check.a]
        kind = "command"
        command = "true"
        depends_on = ["b"]
        [check.b]
        kind = "command"
        command = "true"
        depends_on = ["a"]
        every = "1ms"
        [maintenance.night]
        from = "25:00"
        to = "04:00"
        timezone = "Mars/Olympus"
        """,
    )
    errors = box.run("validate", status=78).stderr
    for line, words in [
        (3, 'evrey.*did you mean "every"'),
        (4, "timeout.*duration"),
        (5, "chat_id.*required"),
        (7, "NO_SUCH_VARIABLE"),
        (8, 'did you mean "hook"'),
        (10, 'did you mean "webhook"'),
        (14, "cycle: a -> b -> a"),
        (19, "at least 100ms"),
        (21, "time of day"),
        (23, "time zone"),
    ]:
        assert re.search(rf"barkonce\.toml:{line}: .*{words}", errors), errors
    assert re.search(r'more\.toml:4: .*did you mean "severity"', errors)
    assert box.run("run", status=78).stderr == errors


@pytest.mark.parametrize(
    "text, words",
    [
        ("[check.a\n", "barkonce.toml:1: not valid TOML"),
        ("[channel.a]\nkind = 'console'\nfallback = 'a'\n", "cycle: a -> a"),
        ("[check]\nkind = 'command'\n", "[check.NAME]"),
        ("include = ['missing.toml']\n", "missing.toml: cannot read"),
        ("[check.l]\nkind = 'crashloop'\nfiles = ['x']\non_permanent = ['kill']\n", "needs `services`"),
        (
            "[check.l]\nkind = 'crashloop'\nfiles = ['x']\nservices = ['a']\non_permanent = 'kill'\n",
            "without a shell",
        ),
        ("x = " + "[" * 100000, "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_with_its_reason(box, text, words):
    box.write("barkonce.toml", text)
    assert words in box.run("validate", status=78).stderr


def test_a_check_in_two_files_is_an_error(box):
    check = Switch(box).config()
    box.write("other.toml", check)
    box.write("barkonce.toml", "include = ['other.toml']\n" + check)
    assert re.search(
        r"other\.toml:1: check\.api: already set at .*barkonce\.toml:2", box.run("validate", status=78).stderr
    )


def test_a_file_as_windows_saves_it_means_the_same(box):
    hook = with_hook(box)
    (box.path / "url").write_bytes(f"\ufeff{hook.url}\r\n".encode())
    text = (
        "\ufeff\n[channel.hook]\nkind = 'Webhook'\nurl_file = 'url'\n\n\n[check.api]\nkind = 'COMMAND'\n"
        "command = '''\ntrue\nexit 3\n'''\nseverity = 'Warning'\nrepeat = 'Never'\nevery = '1 Min'\n"
    )
    (box.path / "barkonce.toml").write_bytes(text.replace("\n", "\r\n").encode())
    box.run("once")
    assert [(event["severity"], event["summary"]) for event in hook.events] == [("warning", "exit 3")]


def test_the_configuration_and_its_database_are_found_from_anywhere(box):
    box.write(".config/barkonce/barkonce.toml", "host = 'a'")
    box.write("xdg/barkonce/barkonce.toml", "host = 'a'")
    box.write("other.toml", "host = 'a'")
    assert f"{box.path}/.config/barkonce/state.db" in barkonce(box, "validate").stdout
    assert (
        f"{box.path}/xdg/barkonce/state.db"
        in barkonce(box, "validate", XDG_CONFIG_HOME=f"{box.path}/xdg").stdout
    )
    assert (
        f"{box.path}/other.db" in barkonce(box, "validate", BARKONCE_CONFIG=f"{box.path}/other.toml").stdout
    )
    assert barkonce(box, "-c", f"{box.path}/none.toml", "status").returncode == 78


def test_wrong_usage_exits_2_and_help_exits_0(box):
    box.configure()
    for arguments in (
        [],
        ["stauts"],
        ["history", "--since", "01/02/2027"],
        ["history", "--type", "fired"],
        ["why"],
        ["history", "--limit", "x"],
        ["report", "job"],
        ["silence", "a", "soon"],
        ["wrap", "job"],
        ["status", "--jsn"],
    ):
        assert barkonce(box, *arguments, BARKONCE_CONFIG=box.config).returncode == 2, arguments
    assert 'did you mean "status"' in barkonce(box, "stauts").stderr
    assert re.fullmatch(r"barkonce \d+\.\d+\.\d+\n", barkonce(box, "--version").stdout)
    commands = re.findall(r"^  ([a-z]+) ", barkonce(box, "--help").stdout, re.MULTILINE)
    assert len(commands) > 15
    for command in commands:
        done = barkonce(box, command, "--help")
        assert done.returncode == 0 and "Usage" in done.stdout


@pytest.fixture
def past(box):
    """Three incidents, the last still open."""
    hook = with_hook(box)
    clock = minutes_from_now()
    for minute, name, verdict, text in [
        (-300, "db/主库", "--fail", "磁盘已满，无法写入" * 9),
        (-290, "db/主库", "--fail", "again"),
        (-270, "db/主库", "--ok", ""),
        (-120, "web", "--fail", '=1+1, "quoted"\n\x1b[31mred'),
        (-110, "web", "--ok", ""),
        (-10, "db/replica", "--fail", "lagging"),
    ]:
        box.run("report", name, verdict, "-m", text, at=clock(minute))
    return hook


def test_history_filters(box, past):
    def found(*filters):
        return [f"{row['type'][0]} {row['alert']}" for row in box.rows("history", *filters)]

    assert found() == ["f db/主库", "r db/主库", "f web", "r web", "f db/replica"]
    assert found("db/*") == ["f db/主库", "r db/主库", "f db/replica"]
    assert found("*b") == found("web") == found("--since", "3h", "--until", "1h") == ["f web", "r web"]
    assert found("--type", "firing", "--limit", "2") == ["f web", "f db/replica"]
    assert found("--search", "LAGG") == ["f db/replica"]
    assert found("--until", "2001-01-01") == []
    first = box.rows("history")[0]
    assert first.pop("deliveries") == [{"channel": "hook", "state": "delivered", "attempts": 1}]
    assert first.pop("held") is None and first == past.events[0]


def test_csv_keeps_text_as_text(box, past):
    [row] = csv.DictReader(io.StringIO(box.run("history", "web", "--type", "firing", "--csv").stdout))
    assert row["summary"] == '\'=1+1, "quoted" red'


def cells(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


@pytest.mark.parametrize("command, column", [("history", "hook: "), ("status", "20"), ("stats", "1 ")])
def test_tables_fit_the_terminal_and_align_chinese(box, past, command, column):
    lines = box.run(command, env={"COLUMNS": "80", "LANG": "C"}).stdout.split("\n\n")[0].splitlines()
    assert max(map(cells, lines)) <= 80
    assert len({cells(line[: line.index("  " + column)]) for line in lines[1:] if "  " + column in line}) == 1


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals_that_want_it(box, past, env, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "status", "-c", box.config], env=box.env | env, stdout=theirs, check=True)
    assert (b"\x1b[" in os.read(ours, 65536)) == coloured
    assert "\x1b" not in box.run("status").stdout


def test_stats_set_messages_against_failures(box, past):
    rows = {row["alert"]: row for row in box.rows("stats")}
    main = rows["db/主库"]
    assert (main["fired"], main["failing_observations"], main["messages_sent"], main["messages_saved"]) == (
        1,
        2,
        1,
        1,
    )
    assert main["seconds_on"] == pytest.approx(30 * 61, abs=10) == main["seconds_to_recover"]
    assert rows["db/replica"]["seconds_to_recover"] is None
    assert [row["alert"] for row in box.rows("stats", "--since", "5m")] == ["db/replica"]


def test_why_tells_what_was_seen_sent_and_is_due(box, past):
    [why] = box.rows("why", "db/replica")
    assert (why["state"], why["held"]) == ("firing", None) and why["next_message"]
    assert all(words in why["reason"] for words in ("lagging", "was sent to hook", "repeat (1h)"))
    assert box.rows("why", "web")[0]["next_message"] is None


def test_the_daemon_logs_json_if_asked(box):
    with_hook(box, Switch(box, failing=True).config(), "[log]\nformat = 'json'")
    daemon = box.start()
    eventually(lambda: "firing api" in daemon.log)
    assert all(json.loads(line).keys() == {"time", "level", "message"} for line in daemon.log.splitlines())
