"""`wrap`, `report` and the restart breaker."""

import os
import resource
import signal
import socket
import subprocess
import time

import pytest

from doubles.server import Answer, Double
from harness import BINARY, eventually
from scenes import Supervisord, told, with_hook

OUT_OF_CREDIT = "sleep 1; echo 'Error: 402 Insufficient credits'; exit 1"


class OpenRouter(Double):
    path = "/api/v1/chat/completions"
    words = {
        402: "Insufficient credits",
        404: "No endpoints found for this model",
        429: "Rate limit exceeded",
    }

    def __init__(self, **statuses):
        super().__init__()
        self.statuses = statuses

    def serve(self, request):
        status = self.statuses.get(request.json["model"], 200)
        if status != 200:
            return Answer(status, {"error": {"code": status, "message": self.words[status]}})
        return Answer(200, '{"choices":[]}')


def wrap(box, script, *options, **more):
    return box.run("wrap", "job", *options, "--", "sh", "-c", f"echo >> runs; {script}", **more)


def start_wrap(box, script, *options, **popen):
    return box.spawn(
        BINARY,
        "wrap",
        "-c",
        box.config,
        "job",
        *options,
        "--",
        "sh",
        "-c",
        f"echo >> runs; {script}",
        **popen,
    )


def runs(box):
    return (box.path / "runs").stat().st_size if (box.path / "runs").exists() else 0


@pytest.mark.parametrize(
    "status, fail, calls",
    [
        (402, "--fail", ["cheap"]),
        (402, "--fail-with-body", ["cheap"]),
        (404, "--fail-with-body", ["cheap", "dear"]),
        (429, "--fail", ["cheap"] * 4 + ["dear"]),
    ],
)
def test_curl_against_openrouter(box, status, fail, calls):
    hook, router = with_hook(box), box.keep(OpenRouter(cheap=status))
    done = box.run(
        "wrap",
        "ask",
        "--try",
        "cheap,dear",
        "--",
        "curl",
        "-sS",
        fail,
        "--json",
        '{"model":"{}"}',
        router.url,
        status=22 if status == 402 else 0,
    )
    assert [request.json["model"] for request in router.requests] == calls
    assert done.stdout == ("" if status == 402 else '{"choices":[]}')
    assert [event["cause"]["class"] for event in hook.events] == (["permanent"] if status == 402 else [])


def test_a_final_failure_is_one_alert_and_the_next_success_ends_it(box):
    hook = with_hook(box, "[defaults]\nnotify_recovery = true")
    for _ in range(3):
        wrap(box, "echo 'processed 503 rows, 429 skipped' >&2; exit 3", "--attempts", "4", status=3)
    assert runs(box) == 3, "a number in prose is no reason to run a job again"
    assert [[(each["class"], each["status"]) for each in row["attempts"]] for row in box.rows("dead")] == [
        [("unknown", 3)]
    ] * 3
    wrap(box, "true")
    assert told(hook) == [("firing", "job"), ("recovered", "job")]


def test_expect_catches_the_polite_failure(box):
    hook = with_hook(box)
    assert (
        wrap(box, "echo 'HTTP 503 Service Unavailable, sorry'", "--expect", "^sent [0-9]+$", status=1).stdout
        == ""
    )
    assert runs(box) == 1 and "lacks" in hook.events[0]["summary"]
    assert wrap(box, "echo hello; echo sent 4", "--expect", "^sent [0-9]+$").stdout == "hello\nsent 4\n"


def test_a_timeout_ends_the_job_and_all_that_it_started(box):
    hook = with_hook(box)
    wrap(
        box,
        "setsid sh -c 'echo $$ > pid; exec sleep 600' & while [ ! -s pid ]; do :; done; wait",
        "--timeout",
        "1s",
        "--attempts",
        "1",
        status=124,
    )
    assert not os.path.exists(f"/proc/{int((box.path / 'pid').read_text())}/fd/0")
    assert "timed out" in hook.events[0]["summary"]


@pytest.mark.parametrize("source", ["pipe", "file", "socket"])
def test_each_attempt_reads_the_same_input_and_only_the_last_is_printed(box, source):
    with_hook(box)
    text = "".join(f"line {number}\n" for number in range(10000 if source == "socket" else 1_000_000))
    script = "if [ {} = a ]; then head -c 9000; echo 'HTTP 404 Not Found' >&2; exit 1; fi; cat"
    if source == "pipe":
        done = wrap(box, script, "--try", "a,b", input=text)
    elif source == "file":
        with box.write("input", text).open() as file:
            done = wrap(box, script, "--try", "a,b", stdin=file)
    else:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(text.encode())
            ours.shutdown(socket.SHUT_WR)
            done = wrap(box, script, "--try", "a,b", stdin=theirs)
    assert done.stdout == text


def test_input_that_the_job_does_not_read_is_left_for_the_caller(box):
    with_hook(box)
    loop = f"printf 'a\\nb\\nc\\n' | while read x; do {BINARY} wrap -c {box.config} job -- echo $x; done"
    assert subprocess.run(loop, shell=True, env=box.env, capture_output=True, text=True).stdout == "a\nb\nc\n"


def test_arguments_pass_untouched(box):
    box.configure()
    words = ["{}", "[a,b]", "", "--json", "--", "-c", "$HOME"]
    assert box.run("wrap", "job", "--", "printf", "%s|", *words).stdout == "|".join(words) + "|"
    assert box.run("wrap", "job", "--", "no-such-program", status=127).stdout == ""


def test_signals_reach_the_job_and_end_wrap_as_they_end_it(box):
    with_hook(box)
    caught = start_wrap(box, "trap 'exit 7' TERM; touch ready; while :; do sleep 0.05; done")
    eventually((box.path / "ready").exists)
    caught.terminate()
    assert caught.wait(20) == 7
    wrap(box, "kill -TERM $$", status=-signal.SIGTERM)
    assert runs(box) == 2


def test_twenty_runs_of_one_key_make_one(box):
    with_hook(box)
    started = [start_wrap(box, "sleep 0.5", "--key", "monday") for _ in range(20)]
    assert [each.wait(60) for each in started] == [0] * 20
    assert runs(box) == 1
    wrap(box, "true", "--key", "tuesday")
    assert runs(box) == 2


def test_a_key_that_failed_runs_again_but_never_twice_in_one_go(box):
    with_hook(box)
    wrap(box, "echo 'HTTP 503 Service Unavailable' >&2; exit 1", "--key", "k", status=1)
    wrap(box, "true", "--key", "k")
    wrap(box, "true", "--key", "k")
    assert runs(box) == 2


def test_a_key_that_was_cut_off_waits_for_a_person(box):
    hook = with_hook(box)
    victim = start_wrap(box, "exec sleep 600", "--key", "k")
    eventually(lambda: runs(box))
    victim.kill()
    victim.wait()
    for _ in range(2):
        assert "dead retry" in wrap(box, "true", "--key", "k", status=1).stderr
    [letter] = box.rows("dead")
    box.run("dead", "retry", letter["id"])
    assert runs(box) == 1 and told(hook) == [("firing", "job")]
    wrap(box, "true", "--key", "k")
    assert runs(box) == 2 and box.rows("dead") == []


def test_forty_jobs_share_one_breaker(box):
    with_hook(box)
    script = "echo 'curl: (7) Failed to connect to localhost port 1: Connection refused' >&2; exit 7"
    start = time.time()
    for _ in range(40):
        wrap(box, script, "--attempts", "1", status=None, at=start)
    assert runs(box) == 4
    wrap(box, script, "--attempts", "1", status=7, at=start + 35)
    wrap(box, "true", status=1, at=start + 70)
    wrap(box, "true", at=start + 130)
    wrap(box, "true", at=start + 130)
    assert runs(box) == 7


def test_a_broken_store_stops_only_a_job_with_a_key(box):
    with_hook(box)
    box.write("state.db", "rubbish " * 200)
    wrap(box, "true", "--key", "k", status=1)
    box.write("state.db", "rubbish " * 200)
    done = wrap(box, "echo result")
    assert done.stdout == "result\n" and "damaged" in done.stderr
    assert runs(box) == 1


@pytest.mark.parametrize("daemon", [False, True])
def test_report_gives_any_script_dedup(box, daemon):
    hook = with_hook(box, "[check.backup]\nkind = 'push'\nseverity = 'warning'\nnotify_recovery = true")
    if daemon:
        box.start()
    command = [
        BINARY,
        "report",
        "-c",
        box.config,
        "backup",
        "--fail",
        "-m",
        "OSError: No space left on device",
    ]
    assert [each.wait(60) for each in [box.spawn(*command) for _ in range(10)]] == [0] * 10
    box.run("report", "backup", "--ok")
    eventually(lambda: len(hook.events) == 2)
    assert told(hook) == [("firing", "backup"), ("recovered", "backup")]
    assert (hook.events[0]["severity"], hook.events[0]["cause"]["class"]) == ("warning", "resource")


def test_a_402_loop_is_stopped_while_a_503_loop_runs_on(box):
    supervisor = Supervisord(
        box,
        broke=f"test -e paid && exec sleep 600; sleep 1; {OUT_OF_CREDIT}",
        busy="sleep 1; echo 'Error: HTTP 503 Service Unavailable'; exit 1",
    )
    stop = [*supervisor.control, "stop", "{service}"]
    hook = with_hook(
        box,
        supervisor.config(services=["*"], on_permanent=stop, window="12s", every="200ms", recover_after="0s"),
    )
    daemon = box.start()
    supervisor.start()
    eventually(lambda: box.rows("history", "--type", "action"), timeout=60)
    stopped_at = supervisor.starts("broke")
    daemon.kill()
    box.start()
    supervisor.pass_starts("busy", 8)
    assert supervisor.starts("broke") == stopped_at <= 6
    assert sorted(told(hook)) == [("firing", "loops/broke"), ("firing", "loops/busy")]
    assert "start broke" in next(event for event in hook.events if event["instance"] == "broke")["note"]
    assert box.states()["loops/broke"] == "firing" and len(box.rows("history", "--type", "action")) == 1
    box.write("paid", "")
    supervisor.tell("start", "broke")
    eventually(lambda: box.states()["loops/broke"] == "ok", timeout=60)


def test_resume_tries_again_until_the_account_is_topped_up(box):
    supervisor = Supervisord(box, broke=f"test -e paid && exec sleep 600; {OUT_OF_CREDIT}")
    hook = with_hook(
        box,
        supervisor.config(
            services=["broke"],
            on_permanent=[*supervisor.control, "stop", "{service}"],
            resume=[*supervisor.control, "start", "{service}"],
            resume_after="1500ms",
            window="8s",
            every="200ms",
            recover_after="0s",
        ),
    )
    box.start()
    supervisor.start()
    eventually(lambda: len(box.rows("history", "--search", "Stopped it")) == 2, timeout=60)
    box.write("paid", "")
    eventually(lambda: box.states()["loops/broke"] == "ok", timeout=60)
    assert told(hook) == [("firing", "loops/broke")]


@pytest.mark.parametrize("room", [None, 9_000_000], ids=["no folder", "a full one"])
def test_a_job_outlives_a_lack_of_room_for_its_output(box, room):
    with_hook(box)
    limit = room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    done = box.run("wrap", "job", "--", "seq", 2_000_000, preexec_fn=limit,
                   env={"TMPDIR": str(box.path if room else box.path / "gone")})
    assert done.stdout.split() == [str(number + 1) for number in range(2_000_000)]


def test_reports_do_not_queue_behind_one_whose_channel_hangs(box):
    hook = with_hook(box, timeout="10m")
    hook.hang = True
    first = box.spawn(BINARY, "report", "-c", box.config, "first", "--fail")
    eventually(lambda: hook.requests)
    box.run("report", "second", "--fail")
    assert first.poll() is None and box.states() == {"first": "firing", "second": "firing"}
    hook.hang = False
    hook.close_connections()
    assert first.wait(60) == 0
    assert sorted(told(hook)) == [("firing", "first"), ("firing", "second")]


def test_a_job_that_timed_out_is_repeated_only_on_request(box):
    hook = with_hook(box)
    hangs = ["--timeout", "300ms", "--", "sh", "-c", "echo $0 >> mails; sleep 30"]
    box.run("wrap", "a", "--try", "cheap,dear", *hangs, "{}", status=124)
    box.run("wrap", "b", "--attempts", "2", *hangs, "asked", status=124)
    assert (box.path / "mails").read_text().split() == ["cheap", "dear", "asked", "asked"]
    assert told(hook) == [("firing", "a"), ("firing", "b")]


def test_a_job_that_says_why_and_then_hangs_keeps_its_cause(box):
    hook = with_hook(box)
    job = "echo 'Error: 402 Insufficient credits' >&2; sleep 30"
    box.run("wrap", "a", "--timeout", "1s", "--", "sh", "-c", job, status=124)
    assert hook.events[0]["cause"] == {"class": "permanent", "line": "Error: 402 Insufficient credits"}


@pytest.mark.parametrize("daemon", [True, False])
def test_a_heartbeat_keeps_all_that_its_job_reported(box, daemon):
    hook = with_hook(box, *(f"[check.{name}]\nkind = 'heartbeat'\nperiod = '1d'\n" for name in "ac"))
    if daemon:
        box.start()
    dry = "Error: 402 Insufficient credits"
    for name in "ab":
        box.run("wrap", name, "--", "sh", "-c", f"echo '{dry}' >&2; exit 1", status=1)
    full = "No space left on device\n" + "bye\n" * 99
    box.run("report", "c", "--fail", "--severity", "warning", "-m", full)
    eventually(lambda: len(hook.events) == 3)
    beating, plain, reported = hook.events
    assert beating["cause"] == plain["cause"] == {"class": "permanent", "line": dry}
    assert "out of credit" in beating["detail"] and beating["command"].startswith("barkonce dead show")
    assert (reported["severity"], reported["cause"]["class"]) == ("warning", "resource")


def test_a_job_with_the_name_of_a_check_still_pages(box):
    hook = with_hook(box, "[check.api]\nkind = 'command'\ncommand = 'true'\n")
    box.run("wrap", "api", "--", "false", status=1)
    assert told(hook) == [("firing", "job:api")]


def test_last_words_that_no_rule_knows_are_still_quoted(box):
    hook = with_hook(box)
    box.run("wrap", "a", "--", "sh", "-c", "echo 'sudo: a password is required' >&2; exit 1", status=1)
    assert hook.events[0]["cause"] == {"class": "unknown", "line": "sudo: a password is required"}
