"""The configurations in conf/."""

import json
import re
import time

import pytest

from doubles import Answer, Double, Telegram
from harness import ROOT
from loglines import exported, journal_file

SHIPPED = [ROOT / "conf/barkonce.toml", *sorted((ROOT / "conf/examples").iterdir())]
MINUTE = 60


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.name)
def test_it_is_valid_as_it_stands_and_with_its_comments_switched_on(box, file):
    box.write("barkonce.toml", file.read_text())
    box.run("validate")

    box.write("barkonce.toml", re.sub(r"(?m)^# (\[\w|\w+ = )", r"\1", file.read_text()))
    box.write("telegram.token", "123456:made-up")
    box.write("listen.token", "made-up-and-long-enough-for-a-token")
    assert "0 channels" not in box.run("validate").stdout


class Readiness(Double):
    answer = Answer(200, {"ready": True})

    def serve(self, request):
        return self.answer


class Gateway:
    """OpenClaw as barkonce sees it, watched each minute with the example's configuration."""

    def __init__(self, box):
        self.box = box
        self.now = time.time()
        self.readyz = box.keep(Readiness())
        self.phone = box.keep(Telegram())
        text = (ROOT / "conf/examples/openclaw.toml").read_text()
        text = text.replace("journal = true", 'journal = "journal"').replace("/tmp/openclaw", "openclaw")
        box.configure(text.replace("http://127.0.0.1:18789", self.readyz.url), self.phone.config())
        box.write("openclaw/openclaw-2027-01-02.log", "")
        (box.path / "journal").mkdir()
        self.systemd_says("Started openclaw-gateway.service - OpenClaw Gateway.")
        self.wait(1)

    def journal(self, **fields):
        self.now += 0.01
        journal_file(self.box.path / "journal/user-1000.journal", exported(self.now, _UID=1000, **fields))

    def systemd_says(self, message):
        self.journal(MESSAGE=message, SYSLOG_IDENTIFIER="systemd", _COMM="systemd", _PID=900,
                     _SYSTEMD_USER_UNIT="init.scope", USER_UNIT="openclaw-gateway.service")

    def prints(self, message):
        self.journal(MESSAGE=message, SYSLOG_IDENTIFIER="node", _COMM="node", _PID=1000,
                     _SYSTEMD_USER_UNIT="openclaw-gateway.service")

    def logs(self, message, **fields):
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self.now))
        record = json.dumps(fields | {"time": stamp, "message": message}, separators=(",", ":"))
        self.box.append("openclaw/openclaw-2027-01-02.log", record + "\n")

    def wait(self, *minutes):
        for step in minutes:
            self.now += step * MINUTE
            self.box.run("once", at=self.now)

    @property
    def pages(self):
        return [message.text for message in self.phone.messages]


@pytest.fixture
def gateway(box):
    return Gateway(box)


@pytest.mark.parametrize("places", [["file"], ["journal"], ["file", "journal"]], ids="+".join)
def test_f34_openclaw_out_of_credit_pages_once(gateway, places):
    gateway.logs("auth profile failure state updated", reason="rate_limit")
    gateway.wait(1)
    assert gateway.pages == []
    for _ in range(4):
        if "file" in places:
            gateway.logs("auth profile failure state updated", reason="billing")
        if "journal" in places:
            gateway.prints("[agent] auth profile failure state updated: provider=openrouter reason=billing")
        gateway.wait(1, 10)
    [page] = gateway.pages
    assert "billing" in page and "out of credit" in page


def decision(reason, detail, status):
    """A fallback decision, as the console and the file have it."""
    return ("[model-fallback/decision] model fallback decision: decision=candidate_failed "
            f"requested=openrouter/auto candidate=openrouter/auto reason={reason} next=none detail={detail}",
            {"event": "model_fallback_decision", "decision": "candidate_failed", "reason": reason,
             "status": status, "errorPreview": detail})


def failover(reason):
    return ("[agent/embedded] embedded run failover decision: runId=1f stage=assistant "
            f"decision=surface_error reason={reason} attempt=1 retry=0 rotations=0 from=a/b profile=-",
            {"event": "embedded_run_failover_decision", "failoverReason": reason})


def before_reply(error):
    line = f"Embedded agent failed before reply: {error}"
    return line, {"0": line}


@pytest.mark.parametrize("place", ["journal", "file"])
@pytest.mark.parametrize("record, check", [
    (decision("billing", "This request requires more credits", 402), "billing"),
    (failover("billing"), "billing"),
    (decision("rate_limit", "402 Weekly limit reached", 402), "billing"),
    (before_reply("⚠️ openrouter (auto) returned a billing error — check your account"), "billing"),
    (before_reply("All models failed (2): a/b: no (billing) | c/d: timed out (timeout)"), "billing"),
    (decision("auth", "User not found.", 401), "auth"),
    (failover("auth_permanent"), "auth"),
    (before_reply("OAuth token refresh failed for openai-codex: invalid_grant"), "auth"),
    (decision("rate_limit", "429 Limit 30000, Used 29900, Requested 402.", 429), None),
    (decision("rate_limit", '402 {"limit_source":"openrouter_in_flight_budget"}', 402), None),
    (decision("timeout", "Request timed out", 408), None),
    (("[ws] closed before connect reason=auth", {"reason": "auth"}), None),
])
def test_openclaw_pages_once_when_it_cannot_pay_or_log_in(gateway, place, record, check):
    line, fields = record
    for _ in range(2):
        gateway.prints(line) if place == "journal" else gateway.logs("", **{"1": fields})
        gateway.wait(1)
    firing = [alert for alert, state in gateway.box.states().items() if state == "firing"]
    assert firing == ([f"openclaw-{check}"] if check else []) and len(gateway.pages) == len(firing)


def test_openclaw_in_safe_mode_pages_once(gateway):
    gateway.logs("restart-loop breaker tripped")
    gateway.prints("[gateway] restart-loop breaker tripped")
    gateway.readyz.answer = Answer(200, {"ready": True, "suppressed": ["telegram"]})
    gateway.wait(1, 4, 4, 20)
    assert gateway.box.states()["openclaw-ready"] == "firing"

    gateway.logs("restart-loop breaker recovered")
    gateway.readyz.answer = Readiness.answer
    gateway.wait(1, 3, 3)
    [page] = gateway.pages
    assert "safe-mode" in page and set(gateway.box.states().values()) == {"ok"}


def test_openclaw_down_with_exit_78_pages_once(gateway):
    gateway.prints("Invalid config at /home/agent/.openclaw/openclaw.json")
    gateway.systemd_says("openclaw-gateway.service: Main process exited, code=exited, status=78/CONFIG")
    gateway.systemd_says("openclaw-gateway.service: Failed with result 'exit-code'.")
    gateway.readyz.status = 503
    gateway.wait(1, 4, 4, 40)
    assert gateway.box.states()["loops/openclaw-gateway.service"] == "firing"

    gateway.systemd_says("Started openclaw-gateway.service - OpenClaw Gateway.")
    gateway.readyz.status = None
    gateway.wait(1, 10, 3)
    [page] = gateway.pages
    assert "Invalid config at" in page and set(gateway.box.states().values()) == {"ok"}


def test_the_service_does_not_read_its_own_alerts_in_the_journal(gateway):
    gateway.journal(MESSAGE="restart-loop breaker tripped", _COMM="barkonce", _PID=7,
                    _SYSTEMD_UNIT="barkonce.service")
    gateway.wait(1)
    assert gateway.pages == []


def test_openclaw_restarting_pages_no_one_and_hanging_pages_once(gateway):
    gateway.readyz.status = 503
    gateway.wait(1, 1)
    gateway.readyz.status = None
    gateway.wait(1)
    assert gateway.pages == []
    gateway.readyz.status = 503
    gateway.wait(1, 4, 4)
    assert ["openclaw-ready" in page for page in gateway.pages] == [True]
