"""The heartbeat check, fed by `report`, on a faked clock."""

from datetime import datetime

import pytest

from doubles import toml_section
from harness import eventually
from probing import look

HOUR = 3600
START = 1_900_000_000


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def test_a_ping_is_due_after_its_period_and_grace(box, hook):
    settings = {"kind": "heartbeat", "period": "24h", "grace": "30m"}
    assert look(box, hook, at=START, **settings)["state"] == "ok"
    box.run("report", "it", "--ok", at=START + HOUR)
    assert look(box, hook, at=START + 25.4 * HOUR, **settings)["state"] == "ok"
    assert look(box, hook, at=START + 25.6 * HOUR, **settings)["state"] == "firing"
    box.run("report", "it", "--ok", at=START + 26 * HOUR)
    assert [event["type"] for event in hook.events] == ["firing", "recovered"]


def test_a_reported_failure_lasts_until_a_success(box, hook):
    settings = {"kind": "heartbeat", "period": "24h"}
    look(box, hook, **settings)
    box.run("report", "it", "--fail", "-m", "tar: write error: No space left on device")
    assert look(box, hook, **settings)["state"] == "firing"
    assert hook.events[0]["cause"] == {"class": "resource",
                                       "line": "tar: write error: No space left on device"}
    box.run("report", "it", "--ok")
    assert look(box, hook, **settings)["state"] == "ok"


@pytest.mark.parametrize("cron, zone, pinged, due", [
    ("0 3 * * *", None, "2030-01-10T03:02Z", "2030-01-11T03:00Z"),
    ("0 3 * * *", "Asia/Shanghai", "2030-01-10T03:02+08:00", "2030-01-11T03:00+08:00"),
    ("*/20 9-17 * * MON-fri", None, "2030-01-11T17:41Z", "2030-01-14T09:00Z"),
    ("0 0 13 * 5", None, "2030-01-11T00:01Z", "2030-01-13T00:00Z"),
    ("0  0\t* * 7", None, "2030-01-10T00:00Z", "2030-01-13T00:00Z"),
    ("0 0 29 2 *", None, "2030-01-10T00:00Z", "2032-02-29T00:00Z"),
    ("@monthly", None, "2030-12-01T00:01Z", "2031-01-01T00:00Z"),
    ("30 2 * * *", "Europe/Berlin", "2030-03-30T02:31+01:00", "2030-03-31T03:00+02:00"),
    ("30 2 * * *", "Europe/Berlin", "2030-10-27T02:31+02:00", "2030-10-28T02:30+01:00"),
])
def test_cron_says_when_a_ping_is_due(box, hook, cron, zone, pinged, due):
    settings = {"kind": "heartbeat", "cron": cron, "timezone": zone, "grace": "2m"}
    look(box, hook, at=moment(pinged) - 60, **settings)
    box.run("report", "it", "--ok", at=moment(pinged))
    assert look(box, hook, at=moment(due) + 60, **settings)["state"] == "ok"
    assert look(box, hook, at=moment(due) + 180, **settings)["state"] == "firing"


def daemon_at(box, hours):
    """Runs the daemon until every check has run, and returns the states."""
    (box.path / "ran").unlink(missing_ok=True)
    daemon = box.start(env=box.faked_clock(FAKETIME=f"+{hours}h"))
    eventually(lambda: (box.path / "ran").exists() and len((box.path / "ran").read_text()) >= 3)
    daemon.stop()
    return {alert for alert, state in box.states().items() if state == "firing"}


def test_its_own_downtime_pages_only_for_the_job_that_stays_away(box, hook):
    jobs = [f"job{number}" for number in range(10)]
    box.configure(hook.config(),
                  toml_section("check.ran", kind="command", command="echo >> ran", every="100ms"),
                  *(toml_section(f"check.{job}", kind="heartbeat", period="10h", grace="1h") for job in jobs))
    assert daemon_at(box, 0) == set()
    assert daemon_at(box, 50) == set()
    for job in jobs[:9]:
        box.run("report", job, "--ok", env=box.faked_clock(FAKETIME="+55h"))
    assert daemon_at(box, 60) == set()
    assert daemon_at(box, 62) == {"job9"}, "a restart earns no second wait"
    assert daemon_at(box, 120) == {"job9"}, "nor does it end an alert"
    assert {event["alert"] for event in hook.events} == {"job9"}


def test_an_overdue_ping_is_noticed_between_two_runs(box, hook):
    box.configure(hook.config(), toml_section("check.it", kind="heartbeat", period="500ms", every="1h"))
    box.start()
    assert "overdue" in eventually(lambda: hook.events)[0]["summary"]
