"""Verdicts and causes on logs that are not in the corpus."""

import time
import tomllib

import pytest

from harness import DATA
from loglines import exported, iso, journal_file, syslog, systemd_turn

CASES = tomllib.loads((DATA / "crash_cases.toml").read_text())
START = 1_780_000_000
SYSLOG = "%b %d %H:%M:%S"
STARTED = "@0 h systemd[1]: Started app.service - App.\n"
EXIT = """@5 h systemd[1]: app.service: Main process exited, code=exited, status=1/FAILURE
@9 h systemd[1]: app.service: Scheduled restart job, restart counter is at $N."""


def loops(box, text, name="input.log"):
    (box.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    box.configure('[check.loops]\nkind = "crashloop"\nfiles = ["none"]')
    return {alert["service"]: alert for alert in box.rows("replay", name)[0]["alerts"]}


def turns(template, count=4, gap=20, form=SYSLOG):
    """Repeats a template, as crash_cases.toml describes."""
    lines = []
    for turn in range(count):
        for line in template.strip("\n").split("\n"):
            if line.startswith("@"):
                offset, line = line[1:].split(" ", 1)
                line = time.strftime(form, time.gmtime(START + turn * gap + int(offset))) + " " + line
            lines.append(line.replace("$N", str(turn + 1)).replace("$P", str(5000 + turn)) + "\n")
    return "".join(lines)


def log_of(case):
    text = turns(case["log"], case.get("turns", 4), case.get("gap", 20), case.get("form", SYSLOG))
    return text + turns(case.get("then", ""), 1)


@pytest.mark.parametrize("name", CASES["loop"])
def test_loop(box, name):
    service, restarts, kind, words = CASES["loop"][name]["expect"]
    found = loops(box, log_of(CASES["loop"][name]))
    assert list(found) == [service]
    assert (found[service]["restarts"], found[service]["cause"]["class"]) == (restarts, kind)
    assert words in found[service]["cause"]["line"]


@pytest.mark.parametrize("name", CASES["quiet"])
def test_no_loop(box, name):
    assert loops(box, log_of(CASES["quiet"][name])) == {}


@pytest.mark.parametrize("case", CASES["output"], ids=lambda case: case["expect"][1])
def test_cause(box, case):
    said = "".join(f"@4 h app[$P]: {line}\n" for line in case["text"].splitlines())
    cause = loops(box, turns(STARTED + said + EXIT))["app.service"]["cause"]
    kind, words = case["expect"]
    assert (cause["class"], words in cause["line"]) == (kind, True), cause


def test_a_kill_is_never_called_clean(box):
    killed = loops(box, "".join(systemd_turn("a", START + n, n, "working", status=137) for n in range(3)))
    assert "killed by SIGKILL" in killed["a.service"]["detail"]
    bare = loops(box, turns("@0 h systemd[1]: a.service: Scheduled restart job, restart counter is at $N."))
    assert (
        bare["a.service"]["detail"]
        == "4 restarts in 1 min. The cause is unknown: nothing in the log says why."
    )


def test_a_slow_loop_is_over_after_three_of_its_gaps(box):
    text = turns(STARTED + EXIT, 10, 1200)
    last = START + 9 * 1200 + 9
    assert not loops(box, text + syslog(last + 3500, "cron[1]", "tick").replace(" box ", " h "))[
        "app.service"
    ]["over"]
    assert loops(box, text + syslog(last + 3700, "cron[1]", "tick").replace(" box ", " h "))["app.service"][
        "over"
    ]


def test_in_the_journal_only_a_manager_speaks_for_a_unit(box):
    def restarts(unit, **fields):
        message = f"{unit}: Scheduled restart job, restart counter is at 1."
        return b"".join(
            exported(START + n, SYSLOG_IDENTIFIER="systemd", MESSAGE=message, **fields) for n in range(3)
        )

    user = {"_PID": 900, "_UID": 1000, "_COMM": "systemd", "_SYSTEMD_UNIT": "user@1000.service"}
    journal_file(
        box.path / "x.journal",
        b"".join(
            [
                restarts("a.service", _PID=1, UNIT="a.service"),
                restarts("b.service", **user, _SYSTEMD_USER_UNIT="init.scope", USER_UNIT="b.service"),
                restarts(
                    "c.service", _PID=77, _COMM="systemd", _SYSTEMD_UNIT="evil.service", UNIT="c.service"
                ),
                restarts("d.service", **user, _SYSTEMD_USER_UNIT="evil.service", USER_UNIT="d.service"),
            ]
        ),
    )
    found = loops(box, (box.path / "x.journal").read_bytes(), "y.journal")
    assert {name: alert["command"] for name, alert in found.items()} == {
        "a.service": "journalctl -u a -n 50",
        "b.service": "journalctl --user -u b -n 50",
    }


def test_a_pods_own_log_gives_the_kubelets_loop_its_cause(box):
    uid = "b7bfa564-e407-4a50-937b-6b05d361af6e"
    pod = box.write(
        f"pods/shop_web-0_{uid}/api/3.log", f"{iso(START)} stderr F Error: connect ECONNREFUSED\n"
    )
    kubelet = box.write(
        "kubelet.log",
        syslog(
            START + 1,
            "kubelet[9]",
            "E0528 20:26:41.0 9 pod_workers.go:1] failed with CrashLoopBackOff: "
            f'\\"back-off 10s restarting failed container=api pod=web-0_shop({uid})\\"',
        ),
    )
    loops(box, "")
    alert = box.rows("replay", kubelet, pod)[0]["alerts"][0]
    assert alert["cause"] == {"class": "transient", "line": "Error: connect ECONNREFUSED"}
    assert alert["command"] == "kubectl logs -n shop web-0 -c api --previous"
