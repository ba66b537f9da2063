"""`replay` on the corpus, on every form of one log, and on its inputs."""

import csv
import gzip
import json
import subprocess
import time

import pytest

from harness import BINARY, DATA, INHERITED
from loglines import journal_file, systemd_turn, syslog

CORPUS = DATA / "corpus"
with (CORPUS / "expected.tsv").open() as table:
    EXPECTED = list(csv.DictReader(table, delimiter="\t"))
START = 1_780_000_000


def run(*arguments, status=0, zone="UTC", **options):
    done = subprocess.run(
        [BINARY, "replay", *map(str, arguments)],
        capture_output=True,
        timeout=120,
        env=INHERITED | {"TZ": zone, "LANG": "C.UTF-8"},
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def replay(*arguments, **options):
    return json.loads(run("--json", *arguments, **options).stdout)


def loops(*arguments, **options):
    return {alert["service"]: alert for alert in replay(*arguments, **options)["alerts"]}


def assert_as_expected(found, case):
    rows = [row for row in EXPECTED if row["case"] == case and row["loop"] == "yes"]
    assert sorted(found) == sorted(row["service"] for row in rows)
    for row in rows:
        alert = found[row["service"]]
        assert row["restarts"] in ("-", str(alert["restarts"]))
        assert alert["cause"]["class"] == row["cause_class"], alert
        assert row["cause_contains"] == "-" or row["cause_contains"] in alert["cause"]["line"]


@pytest.mark.parametrize("case", sorted({row["case"] for row in EXPECTED}))
def test_corpus(case):
    assert_as_expected(loops(CORPUS / case), case)


@pytest.mark.parametrize(
    "case", ["01-openclaw-402.log", "05-journal-port-402.json", "14-supervisord-fatal.log"]
)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n\n" + text.replace(b"\n", b"\n\n"),
        lambda text: text.rstrip(b"\n"),
        gzip.compress,
    ],
    ids=["bom", "crlf", "blank-lines", "no-final-newline", "gzip"],
)
def test_a_log_as_people_save_it(case, save):
    assert_as_expected(loops("-", input=save((CORPUS / case).read_bytes())), case)


@pytest.fixture(scope="module")
def recorded_journal(tmp_path_factory):
    path = tmp_path_factory.mktemp("journal") / "system.journal"
    journal_file(path, (CORPUS / "06-journal-chinese.export").read_bytes())
    return path


@pytest.mark.parametrize(
    "form",
    [
        "short",
        "short-precise",
        "short-iso",
        "short-iso-precise",
        "short-full",
        "short-monotonic",
        "short-delta",
        "short-unix",
        "with-unit",
        "verbose",
        "cat",
        "json",
        "json-pretty",
        "json-sse",
        "json-seq",
        "export",
        "short --no-hostname",
        "short --catalog",
        "short --reverse",
    ],
)
def test_every_form_of_journalctl(recorded_journal, form):
    printed = subprocess.run(
        ["journalctl", "--file", recorded_journal, "-o", *form.split()],
        check=True,
        capture_output=True,
        env={"TZ": "Asia/Shanghai", "LANG": "C.UTF-8"},
    ).stdout
    found = loops("-", input=printed)
    if "reverse" in form:
        assert found["wecom-bot.service"]["restarts"] == 4
    else:
        assert_as_expected(found, "06-journal-chinese.export")


def test_a_journal_file(recorded_journal):
    assert_as_expected(loops(recorded_journal), "06-journal-chinese.export")


def test_rotated_files_in_any_order_and_the_same_lines_in_two_logs(tmp_path):
    turns = [systemd_turn("a", START + 5 * n, n) for n in range(9)]
    (tmp_path / "syslog.2.gz").write_bytes(gzip.compress("".join(turns[:2]).encode()))
    (tmp_path / "syslog.1").write_text("".join(turns[2:4]))
    (tmp_path / "syslog").write_text("".join(turns[4:]))
    (tmp_path / "daemon.log").write_text("".join(turns))
    rotated = [tmp_path / name for name in ("syslog", "syslog.2.gz", "syslog.1")]
    whole = replay(tmp_path / "daemon.log")
    assert whole["alerts"][0]["restarts"] == 9
    assert replay(*rotated) == whole
    assert loops(*rotated, tmp_path / "daemon.log")["a.service"]["restarts"] == 9


def test_five_thousand_crashes_are_one_alert_and_hourly_reminders(box):
    def turn(at):
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))
        return (
            f"{stamp}: PM2 log: App [bot:0] exited with code [1] via signal [SIGINT]\n"
            f"{stamp}: PM2 log: App [bot:0] starting in -fork mode-\n"
        )

    log = box.write("pm2.log", "".join(turn(START + 3 * n) for n in range(5000)))
    alert = loops(log)["bot"]
    assert (alert["restarts"], alert["messages"], alert["over"]) == (5000, 5, False)
    assert b"recovered" not in run(log).stdout
    box.configure('[check.loops]\nkind = "crashloop"\nfiles = ["none"]\nrepeat = "2h"')
    assert box.rows("replay", log)[0]["messages"] == 3


def test_silence_after_giving_up_is_no_recovery(box):
    gave_up = syslog(START + 3, "systemd[1]", "a.service: Start request repeated too quickly.")
    text = systemd_turn("a", START, 1, started=False) + gave_up + syslog(START + 3000, "cron[7]", "tick")
    alert = loops(box.write("a.log", text))["a.service"]
    assert (alert["gave_up"], alert["over"], alert["messages"]) == (True, False, 1)
    text += syslog(START + 3001, "systemd[1]", "Started a.service - A.")
    assert not loops(box.write("a.log", text + syslog(START + 3500, "cron[7]", "tick")))["a.service"]["over"]
    assert loops(box.write("a.log", text + syslog(START + 3700, "cron[7]", "tick")))["a.service"]["over"]


def test_the_timeline_reads_at_a_glance():
    printed = run(CORPUS / "01-openclaw-402.log").stdout.decode()
    for words in (
        "crashloop/openclaw-gateway.service  14 restarts",
        "exit 1. A restart will not help: the account",
        "HTTP 402",
        "$ journalctl --user -u openclaw-gateway -n 50",
        "10:08:16  firing",
        "1 message.",
    ):
        assert words in printed
    assert "\x1b" not in printed


def test_it_says_when_it_recognised_nothing():
    printed = run("-", input=b"hello\nworld\n").stdout.decode()
    assert "no supervisor was recognised" in printed and "no timestamp was recognised" in printed
    assert "No crash loops" not in printed
    assert run(CORPUS / "29-operator-restarts.log").stdout.endswith(b"No crash loops.\n")


def test_what_cannot_be_read_is_named(tmp_path):
    assert b"missing.log: No such file" in run(tmp_path / "missing.log", status=1).stderr
    assert "damaged" in replay("-", input=b"\xfd7zXZ\0\0")["warnings"][0]
    assert b"iconv" in run("-", input="text".encode("utf-16"), status=1).stderr
    assert b"CR alone" in run("-", input=b"one\rtwo\rthree\r", status=1).stderr
    cut = gzip.compress((CORPUS / "01-openclaw-402.log").read_bytes())[:-300]
    assert "cut short" in replay("-", input=cut)["warnings"][0]
    run(status=2)


def matches(box, text, patterns, more=""):
    box.configure(f'[check.hit]\nkind = "log"\nfiles = ["none"]\npatterns = {json.dumps(patterns)}\n{more}')
    (box.path / "input.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return {alert["alert"]: alert["matches"] for alert in box.rows("replay", "input.log")[0]["alerts"]}


@pytest.mark.parametrize(
    "pattern, text, count",
    [
        ("boom", "boom boom\nquiet\nboom", 2),
        ("^boom$", "boom\r\nboom \n boom\nboom\n", 2),
        (r"disk\s+full", "disk\nfull\ndisk  full\n", 1),
        ("a[^x]*z", "a\nz\n", 0),
        ("caf.!", "café!\ncafe!\ncaf!\n".encode() + b"caf\xe9!\n", 3),
        ("bad \ufffd byte", b"bad \xff byte\nbad ? byte\n", 1),
        ("(?i)ошибка", "ОШИБКА\nОшибка\nнет\n", 2),
        ("错误|FAIL", "发生错误\nfail\nFAIL\n", 2),
        (r"\d{3}", "12\n123\n\n", 1),
        ("^$", "a\n\nb\n", 1),
    ],
)
def test_patterns_match_within_one_line(box, pattern, text, count):
    assert matches(box, text, [pattern]) == ({"hit": count} if count else {})


def test_instances_ignore_and_count(box):
    text = "fail sda\nfail sdb\nfail sda\nfail sda test\nfail sdc\nfail sdc\nfail sdc\n"
    found = matches(box, text, [r"fail (?P<instance>\w+)"], 'ignore = ["test"]\ncount = 2')
    assert found == {"hit/sda": 2, "hit/sdc": 3}


def test_a_common_word_in_a_pattern_loses_no_match(box):
    noise = "request handled quickly by worker 7\n" * 50_000
    text = (noise + "request handled quickly but E42\n") * 4
    assert matches(box, text, [r"request handled quickly .*E4\d"]) == {"hit": 4}


def test_container_files_are_unwrapped_and_joined(box):
    stamp = "2026-05-01T10:00:00.123456789Z"
    pieces = [("<pan", "stdout"), ("noise\n", "stderr"), ("ic>\n", "stdout")]
    json_file = "".join(
        json.dumps({"log": text, "stream": stream, "time": stamp}, separators=",:").replace("<", r"\u003c")
        + "\n"
        for text, stream in pieces
    )
    cri = f"{stamp} stdout P <pan\n{stamp} stderr F noise\n{stamp} stdout F ic>\n"
    assert matches(box, json_file, ["^<panic>$"]) == matches(box, cri, ["^<panic>$"]) == {"hit": 1}


def test_cause_rules_of_the_configuration_come_first(box):
    box.configure(
        """
        [check.loops]
        kind = "crashloop"
        files = ["none"]
        [[cause]]
        pattern = 'licen[cs]e server'
        class = "permanent"
        advice = "Renew the licence."
        """
    )
    said = "licence server says: connection refused, token=abcdef123456"
    box.write("a.log", "".join(systemd_turn("a", START + 5 * n, n, said) for n in range(3)))
    alert = box.rows("replay", "a.log")[0]["alerts"][0]
    assert alert["cause"] == {"class": "permanent", "line": said.replace("abcdef123456", "***")}
    assert alert["detail"] == "3 restarts in 10 s, exit 1. Renew the licence."


def test_restart_pattern_counts_every_start_but_the_first(box):
    box.configure("[check.loops]\nkind = 'crashloop'\nfiles = ['none']\nrestart_pattern = 'listening on'")
    run_of = "2026-05-01 10:00:0{} listening on :80\nError: connect ECONNREFUSED 127.0.0.1:5432\n".format
    box.write("shop-2026-05-01.log", "".join(map(run_of, range(4))))
    alert = box.rows("replay", "shop-2026-05-01.log")[0]["alerts"][0]
    assert (alert["service"], alert["restarts"], alert["cause"]["class"]) == ("shop", 3, "transient")


def test_a_cause_rule_may_match_the_supervisors_line_where_the_service_says_nothing(box):
    box.configure("[check.loops]\nkind = 'crashloop'\nfiles = ['none']",
                  "[[cause]]\npattern = 'status=42'\nclass = 'permanent'\nadvice = 'Migrate it.'")
    box.write("a.log", "".join(systemd_turn("a", START + 5 * n, n, "working", status=42) for n in range(3)))
    [alert] = box.rows("replay", "a.log")[0]["alerts"]
    assert alert["cause"]["class"] == "permanent" and alert["detail"].endswith("exit 42. Migrate it.")


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"], ids=ascii)
@pytest.mark.parametrize("name", ["01-openclaw-402.log", "05-journal-port-402.json", "16-pm2-unstable.log"])
def test_non_breaking_spaces_change_nothing(name, space):
    clean = (CORPUS / name).read_bytes()
    expected = replay("-", input=clean)
    assert expected["alerts"]
    for spaces in (" ", ": "):
        pasted = clean.replace(spaces.encode(), spaces.replace(" ", space).encode())
        assert replay("-", input=pasted) == expected
