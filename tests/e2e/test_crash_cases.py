"""Verdicts and causes on logs that are not in the corpus."""

import json
import textwrap
import time

import pytest

from loglines import exported, iso, journal_file, syslog, systemd_turn

START = 1_780_000_000


def loops(box, text, name="input.log"):
    (box.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    box.configure('[check.loops]\nkind = "crashloop"\nfiles = ["none"]')
    return {alert["service"]: alert for alert in box.rows("replay", name)[0]["alerts"]}


def turns(template, count=4, gap=20, form="%b %d %H:%M:%S"):
    """Repeats a template. `@3 ` begins a line written 3 s into its turn; $N is the turn and $P its process."""
    lines = []
    for turn in range(count):
        for line in textwrap.dedent(template).strip("\n").split("\n"):
            if line.startswith("@"):
                offset, line = line[1:].split(" ", 1)
                line = time.strftime(form, time.gmtime(START + turn * gap + int(offset))) + " " + line
            lines.append(line.replace("$N", str(turn + 1)).replace("$P", str(5000 + turn)) + "\n")
    return "".join(lines)


EXIT = """
@5 h systemd[1]: app.service: Main process exited, code=exited, status=1/FAILURE
@5 h systemd[1]: app.service: Failed with result 'exit-code'.
@9 h systemd[1]: app.service: Scheduled restart job, restart counter is at $N.
"""
STARTED = "@0 h systemd[1]: Started app.service - App.\n"
ISO = {"form": "%Y-%m-%dT%H:%M:%S:"}
COMMA = {"form": "%Y-%m-%d %H:%M:%S,100"}
BRACKET = {"form": "[%Y-%m-%d %H:%M:%S +0000]"}
ID = "ab12cd34ef56" + "0" * 52

# Each is a log, then the one service that loops, its restarts, its cause's class and words of its line.
LOOPS = {
    "systemd 240": (turns("""
        @0 h systemd[1]: Started Mail relay.
        @1 h relay[$P]: relay: fatal: bind 0.0.0.0:25: Address already in use
        @1 h systemd[1]: mta.service: Main process exited, code=exited, status=1/FAILURE
        @2 h systemd[1]: mta.service: Service RestartSec=1s expired, scheduling restart.
        @2 h systemd[1]: mta.service: Scheduled restart job, restart counter is at $N.
        @2 h systemd[1]: Stopped Mail relay."""), "mta.service", 4, "transient", "already in use"),
    "systemd 229": (turns("""
        @0 h systemd[1]: Started Bot.
        @1 h node[$P]: Error: ENOENT: no such file or directory, open '/etc/bot.json'
        @1 h systemd[1]: bot.service: Main process exited, code=exited, status=1/FAILURE
        @1 h systemd[1]: bot.service: Unit entered failed state.
        @2 h systemd[1]: bot.service: Service hold-off time over, scheduling restart."""),
        "bot.service", 4, "permanent", "ENOENT"),
    "systemd 219 start limit": (turns("""
        @0 h systemd: Started Cache.
        @0 h systemd: Failed at step EXEC spawning /opt/cache: Permission denied
        @0 h systemd: cache.service: main process exited, code=exited, status=203/EXEC
        @0 h systemd: cache.service holdoff time over, scheduling restart.""", 2, 1)
        + turns("@2 h systemd: start request repeated too quickly for cache.service", 1),
        "cache.service", 2, "permanent", "Permission denied"),
    "ExecStartPre": (turns("""
        @0 h systemd[1]: Starting web.service - Web...
        @0 h nginx[$P]: nginx: [emerg] unknown directive "servr" in /etc/nginx/nginx.conf:12
        @0 h nginx[$P]: nginx: configuration file /etc/nginx/nginx.conf test failed
        @0 h systemd[1]: web.service: Control process exited, code=exited, status=1/FAILURE
        @0 h systemd[1]: web.service: Failed with result 'exit-code'.
        @0 h systemd[1]: Failed to start web.service - Web.
        @5 h systemd[1]: web.service: Scheduled restart job, restart counter is at $N."""),
        "web.service", 4, "permanent", "servr"),
    "watchdog": (turns(STARTED + "@5 h systemd[1]: app.service: Watchdog timeout (limit 5s)!" + EXIT),
                 "app.service", 4, "transient", "Watchdog timeout"),
    "environment file": (turns("""
        @0 h systemd[1]: app.service: Failed to load environment files: No such file or directory
        @0 h systemd[1]: app.service: Failed to run 'start' task: No such file or directory
        @0 h systemd[1]: app.service: Failed with result 'resources'.
        @5 h systemd[1]: app.service: Scheduled restart job, restart counter is at $N."""),
        "app.service", 4, "permanent", "No such file"),
    "a neighbour with the same interpreter": (turns(STARTED + """
@1 h python3[$P]: loading model
@5 h python3[77]: ERROR: HTTP 401 Unauthorized
@7 h python3[77]: polling""" + EXIT), "app.service", 4, "unknown", "status=1"),
    "a silent service beside a noisy one": (turns(STARTED + "@5 h node[77]: Error: HTTP 402" + EXIT),
                                            "app.service", 4, "unknown", "status=1"),
    "a silent service beside a timer": (turns(STARTED + """
@4 h systemd[1]: Starting backup.service - Backup...
@4 h restic[$P]: Fatal: no space left on device
@4 h systemd[1]: backup.service: Main process exited, code=exited, status=1/FAILURE""" + EXIT),
                                        "app.service", 4, "unknown", "app.service"),
    "output after the exit line": (turns(STARTED + EXIT.replace("@9", "@5 h ruby[$P]: Errno::EMFILE\n@9")),
                                   "app.service", 4, "resource", "EMFILE"),
    "a start script and its child": (turns(STARTED + """
@5 h start.sh[1$P]: python3: can't open file '/srv/main.py': [Errno 2] No such file or directory
@5 h start.sh[$P]: done""" + EXIT), "app.service", 4, "permanent", "main.py"),
    "the kernel's OOM killer alone": (turns(STARTED + """
@1 h java[$P]: indexing
@5 h kernel: [88.1] Out of memory: Kill process $P (java) score 900 or sacrifice child"""
                                            + EXIT.replace("exited, status=1/FAILURE", "killed, status=9/KILL")),
                                      "app.service", 4, "resource", "Out of memory"),
    "an upgrade rejects a key": (turns(STARTED + """
@4 h node[$P]: Config invalid
@4 h node[$P]: File: ~/.openclaw/openclaw.json
@4 h node[$P]:   - agents.defaults: Unrecognized key: "memorySearch"
@4 h node[$P]: Run: openclaw doctor --fix""" + EXIT), "app.service", 4, "permanent", "memorySearch"),
    "French months": (turns(STARTED + EXIT, form="févr. %d %H:%M:%S"), "app.service", 4, "unknown", ""),
    "Japanese months": (turns(STARTED + EXIT, form=" 5月 %d %H:%M:%S"), "app.service", 4, "unknown", ""),
    "Russian months": (turns(STARTED + EXIT, form="мая %d %H:%M:%S"), "app.service", 4, "unknown", ""),
    "RFC 5424": (turns("""
        @0 h app $P - - panic: dial tcp: lookup db: no such host
        @0 h systemd 1 - - app.service: Main process exited, code=exited, status=2/INVALIDARGUMENT
        @1 h systemd 1 - -  app.service: Scheduled restart job, restart counter is at $N.""",
                       form="<30>1 %Y-%m-%dT%H:%M:%S.003Z"), "app.service", 4, "transient", "no such host"),
    "supervisord restarts a clean exit": (turns("""
        @0 INFO spawned: 'queue_00' with pid $P
        @19 INFO exited: queue_00 (exit status 0; expected)""", **COMMA), "queue_00", 3, "unknown", ""),
    "supervisord under Compose": (turns("""
        @0 INFO spawned: 'api' with pid $P
        app-1  | Error: Redis connection to cache:6379 failed - connect ETIMEDOUT
        @3 WARN exited: api (terminated by SIGABRT (core dumped); not expected)""",
                                        form="app-1  | %Y-%m-%d %H:%M:%S,100"), "api", 3, "transient", "ETIMEDOUT"),
    "supervisord under systemd": (turns("""
        @0 h supervisord[9]: 2026-05-28 20:26:40,1 INFO spawned: 'w' with pid $P
        @1 h other[$P]: ERROR: disk full
        @1 h supervisord[9]: KeyError: 'DATABASE_URL'
        @1 h supervisord[9]: 2026-05-28 20:26:41,1 INFO exited: w (exit status 1; not expected)"""),
        "w", 3, "permanent", "DATABASE_URL"),
    "supervisord and a neighbour's output": (turns("""
        @0 INFO spawned: 'w' with pid $P
        ERROR payment $N failed: HTTP 402
        @9 WARN exited: w (exit status 1; not expected)
        ERROR payment 1$N failed: HTTP 402""", gap=10, **COMMA), "w", 3, "unknown", "exited: w"),
    "pm2 logs": (turns("""
        @0 PM2 log: App [ledger-sync:3] starting in -fork mode-
        3|ledger-s | Error: 401 Incorrect API key provided: sk-abcdefghijklmnopqrstuvwx
        0|web      | Error: connect ECONNREFUSED 127.0.0.1:5432
        @2 PM2 log: App [ledger-sync:3] exited with code [1] via signal [SIGINT]""",
                       form="PM2        | %Y-%m-%dT%H:%M:%S:"), "ledger-sync", 3, "permanent", "provided: sk-***"),
    "PM2 2": (turns("""
        @0 Starting execution sequence in -fork mode- for app name:old id:0
        @1 App [old] with id [0] and pid [$P], exited with code [0] via signal [SIGSEGV]""",
                    form="%Y-%m-%d %H:%M:%S:"), "old", 3, "unknown", "SIGSEGV"),
    "runit": (turns("""
        @0 invoke-run: starting feed
        @0 ./run: 7: exec: feedd: not found
        @0 invoke-run: feed : run exit code is 127
        @0 invoke-run: feed stopped""", gap=1, form="%Y-%m-%d_%H:%M:%S.12345"), "feed", 3, "permanent", "not found"),
    "s6 2.12": (turns("@0  s6-supervise db: warning: unable to spawn ./run (waiting 60 seconds): No such file"
                      " or directory", gap=60, form="%Y-%m-%d %H:%M:%S.123456789"), "db", 4, "permanent", "No such"),
    "launchd 10.9": (turns("""
        @0 mac com.apple.launchd.peruser.501[160] (org.x.agent[$P]): Job appears to have crashed: Abort trap: 6
        @0 mac com.apple.launchd.peruser.501[160] (org.x.agent): Throttling respawn: Will start in 10 seconds"""),
        "org.x.agent", 4, "unknown", "Abort trap"),
    "launchd's daemon": (turns("""
        @0 (system/org.x.d) <Notice>: launching: inefficient
        @0 (system/org.x.d [$P]) <Error>: Could not find and/or execute program specified by service: 2: No such file
        @0 (system/org.x.d [$P]) <Notice>: exited due to exit(78), ran for 3ms""", form="%Y-%m-%d %H:%M:%S.000448"),
        "org.x.d", 3, "permanent", "No such file"),
    "dockerd and the OOM killer": (turns(f"""
        @0 h kernel: oom-kill:constraint=CONSTRAINT_MEMCG,task_memcg=/system.slice/docker-{ID}.scope,task=x,pid=$P
        @0 h kernel: Memory cgroup out of memory: Killed process $P (x) total-vm:1kB
        @1 h dockerd[9]: time="x" level=info msg="restarting container" container={ID} exitCode=137"""),
        ID[:12], 4, "resource", "out of memory"),
    "kubelet 1.18": (turns(r"""
        @0 h kubelet: E0528 20:26:40.1 9 pod_workers.go:191] Error syncing pod u-1 ("db-0_prod(u-1)"), skipping: """
                           r"""failed to "StartContainer" for "pg" with CrashLoopBackOff: "back-off 5m0s restarting """
                           r'''failed container=pg pod=db-0_prod(u-1)"'''), "prod/db-0/pg", 0, "unknown", ""),
    "gunicorn 20": (turns("""
        @0 [9] [WARNING] Worker with pid $P was terminated due to signal 11
        @0 [1$P] [INFO] Booting worker with pid: 1$P""", **BRACKET), "gunicorn", 4, "unknown", "signal 11"),
    "gunicorn kills what timed out": (turns("""
        @0 [9] [CRITICAL] WORKER TIMEOUT (pid:$P)
        @1 [9] [ERROR] Worker (pid:$P) was sent SIGKILL! Perhaps out of memory?
        @1 [1$P] [INFO] Booting worker with pid: 1$P""", **BRACKET), "gunicorn", 4, "transient", "TIMEOUT"),
    "gunicorn's worker raises": (turns("""
        @5 [$P] [ERROR] Exception in worker process
        Traceback (most recent call last):
        OSError: [Errno 24] Too many open files
        @5 [$P] [INFO] Worker exiting (pid: $P)
        @5 [9] [ERROR] Worker (pid:$P) exited with code 255
        @5 [1$P] [INFO] Booting worker with pid: 1$P""", **BRACKET), "gunicorn", 4, "resource", "open files"),
    "gunicorn cannot boot under systemd": (turns(STARTED + """
@4 h gunicorn[$P]: [2026-05-28 20:26:44 +0000] [$P] [INFO] Starting gunicorn 23.0.0
@4 h gunicorn[1$P]: [2026-05-28 20:26:44 +0000] [1$P] [INFO] Booting worker with pid: 1$P
@4 h gunicorn[1$P]: [2026-05-28 20:26:44 +0000] [1$P] [ERROR] Exception in worker process
@4 h gunicorn[1$P]: ModuleNotFoundError: No module named 'shop'
@4 h gunicorn[1$P]: [2026-05-28 20:26:44 +0000] [1$P] [INFO] Worker exiting (pid: 1$P)
@5 h gunicorn[2$P]: [2026-05-28 20:26:45 +0000] [2$P] [INFO] Booting worker with pid: 2$P
@5 h gunicorn[$P]: [2026-05-28 20:26:45 +0000] [$P] [ERROR] Worker (pid:1$P) exited with code 3
@5 h gunicorn[$P]: [2026-05-28 20:26:45 +0000] [$P] [ERROR] Shutting down: Master
@5 h gunicorn[$P]: [2026-05-28 20:26:45 +0000] [$P] [ERROR] Reason: Worker failed to boot.""" + EXIT),
                                           "app.service", 4, "permanent", "'shop'"),
    "php-fpm's timeout": (turns("""
        @0 WARNING: [pool www] child $P, script '/i.php' (request: "GET /") execution timed out (31.2 sec), terminating
        @0 WARNING: [pool www] child $P exited on signal 15 (SIGTERM) after 40.1 seconds from start""",
                                form="[%d-%b-%Y %H:%M:%S]"), "php-fpm", 4, "transient", "timed out"),
    "nginx and a request's error": (turns("""
        @0 [crit] $P#$P: *1 open() "/var/www/x" failed (13: Permission denied), client: 10.0.0.1
        @0 [alert] 9#9: worker process $P exited on signal 11 (core dumped)""", form="%Y/%m/%d %H:%M:%S"),
        "nginx", 4, "unknown", "signal 11"),
}

QUIET = {
    "restarts by hand use up the start limit": turns("""
        @0 h systemd[1]: Stopping app.service - App...
        @0 h systemd[1]: app.service: Main process exited, code=exited, status=143/n/a
        @0 h systemd[1]: Stopped app.service - App.
        @0 h systemd[1]: Started app.service - App.""", 5, 1) + turns("""
        @6 h systemd[1]: Stopping app.service - App...
        @6 h systemd[1]: Stopped app.service - App.
        @6 h systemd[1]: app.service: Start request repeated too quickly.
        @6 h systemd[1]: app.service: Failed with result 'start-limit-hit'.""", 1),
    "a kill after the stop timeout": turns(STARTED + """
@1 h systemd[1]: Stopping app.service - App...
@9 h systemd[1]: app.service: State 'stop-sigterm' timed out. Killing.
@9 h systemd[1]: app.service: Main process exited, code=killed, status=9/KILL
@9 h systemd[1]: app.service: Failed with result 'timeout'.""", 5, 10),
    "a getty after each logout": turns("""
        @0 h systemd[1]: getty@tty1.service: Deactivated successfully.
        @0 h systemd[1]: getty@tty1.service: Scheduled restart job, restart counter is at $N.""", 2),
    "a service quotes systemd": turns(EXIT.replace("systemd[1]", "shipper[5]")),
    "one restart on each of four hosts": turns(EXIT.replace(" h ", " web$N ")),
    "supervisorctl restart": turns("""
        @0 INFO waiting for w to stop
        @0 WARN stopped: w (terminated by SIGTERM)
        @1 INFO spawned: 'w' with pid $P""", **COMMA),
    "a job that cron starts through supervisord": turns("""
        @0 INFO spawned: 'job' with pid $P
        @2 INFO exited: job (exit status 0; expected)""", gap=60, **COMMA),
    "supervisord itself is restarted": turns("""
        @0 INFO supervisord started with pid 1
        @1 INFO spawned: 'migrate' with pid $P
        @3 INFO exited: migrate (exit status 0; expected)""", gap=5, **COMMA),
    "PM2's cron restart": turns("""
        @0 PM2 log: [PM2] Deregistering a cron job on: 0
        @0 PM2 log: [PM2][WORKER] Registering a cron job on: 0
        @0 PM2 log: App [job:0] starting in -fork mode-
        @50 PM2 log: App [job:0] exited with code [1] via signal [SIGINT]""", 5, 60, **ISO),
    "PM2 watches files": turns("""
        @0 PM2 log: Change detected on path a.js for app w - restarting
        @0 PM2 log: Stopping app:w id:0
        @1 PM2 log: App [w:0] exited with code [0] via signal [SIGKILL]
        @1 PM2 log: App [w:0] starting in -fork mode-""", **ISO),
    "launchctl kickstart": turns("""
        @0 (gui/501/org.x [$P]) <Notice>: exited due to SIGTERM | sent by launchd[1], ran for 9000ms
        @0 (gui/501/org.x) <Notice>: launching: inefficient""", form="%Y-%m-%d %H:%M:%S.000448"),
    "a launchd job fails at each interval": turns(
        "@0 mac com.apple.xpc.launchd[1] (org.x[$P]): Service exited with abnormal code: 1", gap=60),
    "docker restart": turns(
        f'@0 h dockerd[9]: level=info msg="restarting container" container={ID} exitCode=0 manualRestart=true'),
    "gunicorn is reloaded": turns("""
        @0 [9] [INFO] Handling signal: hup
        @0 [1$P] [INFO] Booting worker with pid: 1$P
        @0 [9] [ERROR] Worker (pid:$P) was sent SIGTERM!
        @5 [2$P] [INFO] Booting worker with pid: 2$P""", **BRACKET),
    "nine restarts in six hours": turns(STARTED + EXIT, 9, 1200),
}


@pytest.mark.parametrize("case", LOOPS)
def test_loop(box, case):
    text, service, restarts, kind, words = LOOPS[case]
    found = loops(box, text)
    assert list(found) == [service]
    cause = found[service]["cause"]
    assert (found[service]["restarts"], cause["class"], words in cause["line"]) == (restarts, kind, True), cause


@pytest.mark.parametrize("case", QUIET)
def test_no_loop(box, case):
    assert loops(box, QUIET[case]) == {}


# What a service printed before each exit 1, the class of that, and words of the line to quote.
OUTPUTS = [
    ("""Traceback (most recent call last):
  File "c.py", line 1, in f
    sock.connect(sa)
ConnectionRefusedError: [Errno 111] Connection refused
During handling of the above exception, another exception occurred:
Traceback (most recent call last):
  File "c.py", line 9, in g
    raise PermissionError("x")
redis.exceptions.ConnectionError: Error 111 connecting to localhost:6379. Connection refused.""",
     "transient", "6379"),
    ("""TypeError: fetch failed
    at node:internal/deps/undici/undici:12345:11 {
  [cause]: Error: getaddrinfo ENOTFOUND api.example
      at GetAddrInfoReqWrap.onlookupall [as oncomplete] (node:dns:118:26) {
    errno: -3008,
    code: 'ENOTFOUND',
  }
}
Node.js v20.11.0""", "transient", "ENOTFOUND api.example"),
    ("""/app/index.js:3
  if (!ok) fail('permission denied');
           ^
ReferenceError: fail is not defined
    at Object.<anonymous> (/app/index.js:3:12)""", "unknown", "ReferenceError"),
    ("ERROR upload failed: HTTP 429\nTypeError: Cannot read properties of undefined (reading 'id')",
     "unknown", "TypeError"),
    ("ERROR metrics push failed: 401 Unauthorized\nlistening on :8080", "unknown", "status=1"),
    ("WARN config.local.yml: no such file, using defaults", "unknown", "status=1"),
    ("ERROR 402 rows were rejected\nerror: took 503 ms on port 429", "unknown", "503 ms"),
    ("WARN db: connection refused, attempt 5 of 5\nFATAL giving up", "transient", "refused"),
    ("openai.RateLimitError: Error code: 429 - {'error': {'type': 'insufficient_quota'}}", "permanent", "quota"),
    ("anthropic.BadRequestError: Error code: 400 - Your credit balance is too low", "permanent", "balance"),
    ("anthropic.APIStatusError: Error code: 529 - {'type': 'overloaded_error'}", "transient", "529"),
    ("AxiosError: Request failed with status code 502\n  timeout: 0,\n  statusText: 'x'", "transient", "502"),
    ("telegram.error.InvalidToken: The token was rejected by the server.", "permanent", "InvalidToken"),
    ('FATAL:  password authentication failed for user "app"', "permanent", "authentication"),
    ("""APPLICATION FAILED TO START
Description:
Web server failed to start. Port 8080 was already in use.
Action:
Identify and stop the process that's listening on port 8080 or configure this application to listen on another port.""",
     "transient", "8080 was already"),
    ("""<--- Last few GCs --->
FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory
 1: 0xb7a940 node::Abort() [node]
 2: 0xa8e823  [node]""", "resource", "heap out of memory"),
    ("Error: Cannot find module 'x'\nnpm ERR! code ELIFECYCLE\nnpm ERR! Failed at the app@1 start script.",
     "permanent", "module 'x'"),
    ("thread 'main' panicked at src/main.rs:4:5:\ncalled `Result::unwrap()` on an `Err` value: Os { code: 13, kind:"
     " PermissionDenied }\nnote: run with `RUST_BACKTRACE=1`", "permanent", "PermissionDenied"),
    ("panic: runtime error: invalid memory address or nil pointer dereference\n[signal SIGSEGV: segmentation violation]"
     "\ngoroutine 1 [running]:\nmain.(*T).timeoutError(0x0)\n\t/src/main.go:9 +0x1d", "unknown", "nil pointer"),
    ('level=info msg="starting"\nlevel=fatal msg="load config: yaml: line 4: did not find expected key"',
     "permanent", "line 4"),
    ("""pydantic_core.ValidationError: 1 validation error for Settings
api_url
  Field required [type=missing, input_value={}, input_type=dict]""", "permanent", "validation error"),
    (json.dumps({"level": "error", "msg": "调用失败：账户余额不足"}), "permanent", "余额不足"),
    ("\x1b[31m[错误]\x1b[0m 连接数据库超时\n[信息] 程序退出", "transient", "[错误] 连接数据库超时"),
    ("app: error while loading shared libraries: libssl.so.1.1: cannot open shared object file",
     "permanent", "libssl"),
    ("  File \"a.py\", line 3\n    def f(:\n          ^\nSyntaxError: invalid syntax", "permanent", "SyntaxError"),
    ("sqlite3.OperationalError: database or disk is full\nINFO closing connections\nINFO bye", "resource", "full"),
    ("Error: postgres://app:hunter2pass@db/app: connection reset by peer", "transient", "app:***@db"),
]


@pytest.mark.parametrize("output, kind, words", OUTPUTS, ids=[words for _, _, words in OUTPUTS])
def test_cause(box, output, kind, words):
    said = "".join(f"@4 h app[$P]: {line}\n" for line in output.split("\n"))
    cause = loops(box, turns(STARTED + said + EXIT))["app.service"]["cause"]
    assert (cause["class"], words in cause["line"]) == (kind, True), cause


def test_a_kill_is_never_called_clean(box):
    killed = loops(box, "".join(systemd_turn("a", START + n, n, "working", status=137) for n in range(3)))
    assert "killed by SIGKILL" in killed["a.service"]["detail"]
    bare = loops(box, turns("@0 h systemd[1]: a.service: Scheduled restart job, restart counter is at $N."))
    assert bare["a.service"]["detail"] == "4 restarts in 1 min. The cause is unknown: nothing in the log says why."


def test_a_slow_loop_is_over_after_three_of_its_gaps(box):
    text = turns(STARTED + EXIT, 10, 1200)
    last = START + 9 * 1200 + 9
    assert not loops(box, text + syslog(last + 3500, "cron[1]", "tick").replace(" box ", " h "))["app.service"]["over"]
    assert loops(box, text + syslog(last + 3700, "cron[1]", "tick").replace(" box ", " h "))["app.service"]["over"]


def test_in_the_journal_only_a_manager_speaks_for_a_unit(box):
    def restarts(unit, **fields):
        message = f"{unit}: Scheduled restart job, restart counter is at 1."
        return b"".join(exported(START + n, SYSLOG_IDENTIFIER="systemd", MESSAGE=message, **fields) for n in range(3))

    user = {"_PID": 900, "_UID": 1000, "_COMM": "systemd", "_SYSTEMD_UNIT": "user@1000.service"}
    journal_file(box.path / "x.journal", b"".join([
        restarts("a.service", _PID=1, UNIT="a.service"),
        restarts("b.service", **user, _SYSTEMD_USER_UNIT="init.scope", USER_UNIT="b.service"),
        restarts("c.service", _PID=77, _COMM="systemd", _SYSTEMD_UNIT="evil.service", UNIT="c.service"),
        restarts("d.service", **user, _SYSTEMD_USER_UNIT="evil.service", USER_UNIT="d.service")]))
    found = loops(box, (box.path / "x.journal").read_bytes(), "y.journal")
    assert {name: alert["command"] for name, alert in found.items()} == {
        "a.service": "journalctl -u a -n 50", "b.service": "journalctl --user -u b -n 50"}


def test_a_pods_own_log_gives_the_kubelets_loop_its_cause(box):
    uid = "b7bfa564-e407-4a50-937b-6b05d361af6e"
    pod = box.write(f"pods/shop_web-0_{uid}/api/3.log", f"{iso(START)} stderr F Error: connect ECONNREFUSED\n")
    kubelet = box.write("kubelet.log", syslog(
        START + 1, "kubelet[9]", "E0528 20:26:41.0 9 pod_workers.go:1] failed with CrashLoopBackOff: "
        f'\\"back-off 10s restarting failed container=api pod=web-0_shop({uid})\\"'))
    loops(box, "")
    alert = box.rows("replay", kubelet, pod)[0]["alerts"][0]
    assert alert["cause"] == {"class": "transient", "line": "Error: connect ECONNREFUSED"}
    assert alert["command"] == "kubectl logs -n shop web-0 -c api --previous"
