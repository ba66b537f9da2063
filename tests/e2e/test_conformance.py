"""What every channel must do, each against a strict double of its service."""

import json

import pytest

from doubles import Alertmanager, Answer, DingTalk, Discord, Feishu, Ntfy, PagerDuty, Slack, Telegram, Webhook
from doubles.mail import Mail
from harness import eventually

QUICK = {"retry": {"attempts": 2, "base": "10ms"}}


class SignedWebhook(Webhook):
    def __init__(self):
        super().__init__(secret="whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=")


class Script(Webhook):
    """The `command` channel: a script that forwards its input, and exits as sysexits.h has it."""

    def __init__(self):
        super().__init__()
        self.token = "made-up-script-token"

    def settings(self):
        script = ('status=$(curl -sS -o /dev/null -w "%{http_code}" --json @- "$URL?$TOKEN"); '
                  'echo "status $status for $TOKEN" >&2; '
                  'case $status in 200) ;; 401) exit 77;; 400) exit 65;; *) exit 1;; esac')
        return {"kind": "command", "command": script, "env": {"URL": self.url, "TOKEN": self.token}}


CHATS = [Telegram, Slack, Discord, Ntfy, Feishu, DingTalk, Mail]
ALL = [*CHATS, SignedWebhook, PagerDuty, Alertmanager, Script]


def each(kinds):
    return pytest.mark.parametrize("service", kinds, indirect=True, ids=lambda kind: kind.__name__)


@pytest.fixture
def service(request, box):
    return box.keep(request.param())


def failing_check(box, line=b"Error: 402 Insufficient credits", name="backup"):
    (box.path / "said").write_bytes(line + b"\n")
    return f'[check.{name}]\nkind = "command"\ncommand = "cat said >&2; exit 1"\n'


def classes(box):
    rows = box.rows("outbox") + box.rows("dead")
    return [attempt["class"] for row in rows if row["alert"] == "backup" for attempt in row["attempts"]]


def visible(message):
    text = message.text
    return json.loads(text)["cause"]["line"] if text.startswith("{") else text.replace("\u200b", "")


@each(ALL)
def test_an_alert_arrives_once_with_its_cause(box, service):
    box.configure(service.config(), failing_check(box))
    box.run("once")
    box.run("once")
    [message] = service.messages
    assert "backup" in message.text and "402 Insufficient credits" in message.text


@each(ALL)
def test_a_test_message_arrives(box, service):
    box.configure(service.config())
    box.run("test")
    assert len(service.messages) == 1


@each(ALL)
def test_a_log_line_stays_text_and_calls_nobody(box, service):
    line = ('Error: <no value> a_b * [x](y) & </b> "q" \\n @everyone @here @someone <!channel> <@123> '
            '<at user_id="all">x</at> $(touch ran) 余额不足')
    box.configure(service.config(), failing_check(box, line.encode() + b" \xff\xfe \x1b[31m` end"))
    box.run("once")
    [message] = service.messages
    assert line in visible(message) and "\ufffd" in visible(message) and "\x1b" not in visible(message)
    assert getattr(service, "mentions", []) == []
    assert not (box.path / "ran").exists()


@each(ALL)
def test_a_huge_line_is_cut_to_fit(box, service):
    box.configure(service.config(), failing_check(box, ("Error: " + '😀&"<_' * 4000).encode()))
    box.run("once")
    [message] = service.messages
    assert "backup" in message.text and "…" in message.text


@each(CHATS)
def test_a_digest_of_long_and_different_alerts_fits(box, service):
    checks = [failing_check(box, ("Error: " + '&"<_余' * 300).encode(), f"c{n}") for n in range(120)]
    box.configure(service.config(), *checks)
    box.run("once")
    assert 1 <= len(service.messages) <= 3
    counts = [int(words[1]) if (words := message.text.split())[1].isdigit() else 1
              for message in service.messages]
    assert sum(counts) == 120


@each(ALL)
@pytest.mark.parametrize("status, expected", [(400, "request"), (401, "account")])
def test_a_permanent_refusal_gets_one_attempt_and_is_quoted(box, service, status, expected):
    service.status = status
    box.configure(service.config(**QUICK), failing_check(box))
    box.run("once", status=None)
    assert classes(box) == [expected] and len(service.requests) == 1
    tested = box.run("test", status=1)
    assert any(words in tested.stdout + tested.stderr
               for words in (f"status {status}", "not found", "Unauthorized"))


@each([kind for kind in ALL if kind is not PagerDuty])
def test_a_transient_failure_is_tried_again(box, service):
    service.script(503)
    box.configure(service.config(**QUICK), failing_check(box))
    box.run("once")
    assert len(service.messages) == 1 and classes(box) == []


@each([Telegram, Slack, Discord, Ntfy, Feishu, DingTalk])
def test_a_throttled_message_arrives_later(box, service):
    service.script(429)
    box.configure(service.config(), failing_check(box))
    box.run("once")
    assert len(service.messages) == 1 and box.rows("dead") == []


@each([Telegram, Slack, Discord, Ntfy, Feishu, DingTalk, PagerDuty])
def test_a_portal_page_is_no_delivery(box, service):
    service.status = Answer(200, "<html>Please log in to the hotel network</html>")
    box.configure(service.config(retry={"attempts": 1}), failing_check(box))
    box.run("once", status=None)
    assert set(classes(box)) == {"transient"}


@each(ALL)
def test_the_secret_appears_nowhere(box, service):
    """Through a refusal that echoes it, a timeout and a refused connection."""
    secret = service.token if isinstance(service, Script) else service.secret
    echo = f"no such thing: {service.url} {secret}"
    service.script(("DATA", f"554 {echo}") if isinstance(service, Mail) else Answer(400, echo))
    box.configure(service.config(timeout="1s", retry={"attempts": 1}),
                  failing_check(box, f"Error: {secret}".encode()))
    daemon = box.start()
    eventually(lambda: classes(box))
    daemon.stop()
    service.hang = True
    runs = [box.run("test", status=1)]
    service.hang = False
    service.stop()
    runs += [box.run("test", status=1), box.run("once", status=None)]
    service.start()
    runs += [box.run(command, "--json") for command in ("history", "dead", "outbox", "status")]
    printed = daemon.log + "".join(run.stdout + run.stderr for run in runs)
    stored = b"".join(file.read_bytes() for file in box.path.glob("state.db*") if file.is_file())
    assert "backup" in printed and b"backup" in stored
    assert secret[-12:] not in printed and secret[-12:].encode() not in stored
