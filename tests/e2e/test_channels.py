"""What is particular to each service."""

import json
from urllib.parse import parse_qs

import pytest

from doubles import (Answer, Authority, DingTalk, Discord, Feishu, Ntfy, PagerDuty, Proxy, Slack, Telegram,
                     Webhook, toml_section)
from doubles.mail import Mail
from harness import eventually

NO_RETRY = {"retry": {"attempts": 1}}
CHECK = """
    [check.job]
    kind = "command"
    command = "test -e fine || { echo 'Error: \\"a\\" & b=<c>' >&2; exit 1; }"
    recover_after = "0s"
    labels = { team = "agents" }
"""
LINE = 'Error: "a" & b=<c>'


def attempts(box):
    return [attempt for row in box.rows("outbox") + box.rows("dead") for attempt in row["attempts"]]


@pytest.mark.parametrize("kind, answer, expected, words", [
    (Slack, Answer(404, "channel_not_found"), "account", "channel_not_found"),
    (Slack, Answer(403, "action_prohibited"), "account", "action_prohibited"),
    (Discord, Answer(404, {"message": "Unknown Webhook", "code": 10015}), "account", "Unknown Webhook"),
    (Discord, Answer(429, {"message": "Slow down", "retry_after": 64.57}), "transient", "Slow down"),
    (Ntfy, Answer(429, {"code": 42908, "error": "daily quota"}), "request", "daily quota"),
    (Ntfy, Answer(429, {"code": 42909, "error": "too many logins"}), "account", "too many logins"),
    (Ntfy, Answer(403, {"code": 40301, "error": "forbidden"}), "account", "forbidden"),
    (Feishu, Answer(200, {"code": 11232, "msg": "frequency limited"}), "transient", "frequency limited"),
    (Feishu, Answer(200, {"code": 11247, "msg": "internal send message trigger rate limit"}), "transient",
     "11247"),
    (Feishu, Answer(400, {"code": 9499, "msg": "Bad Request"}), "request", "9499"),
    (DingTalk, Answer(200, {"errcode": 1, "errmsg": "发送速度太快而限流"}), "transient", "限流"),
    (Telegram, Answer(400, {"ok": False, "error_code": 400, "description": "Bad Request: PEER_FLOOD"}),
     "transient", "PEER_FLOOD"),
    (Webhook, Answer(200, {"ok": False, "error": "ratelimited"}), "transient", "ratelimited"),
    (Mail, ("MAIL", "550 Connection frequency limited"), "transient", "frequency limited"),
    (Feishu, Answer(200, {"code": 19021, "msg": "sign match fail"}), "account", "sign match fail"),
    (Feishu, Answer(200, {"code": 19024, "msg": "Key Words Not Found"}), "request", "19024"),
    (DingTalk, Answer(200, {"errcode": 310000, "errmsg": "sign not match"}), "account", "sign not match"),
    (DingTalk, Answer(200, {"errcode": 310000, "errmsg": "keywords not in content"}), "request", "keywords"),
    (DingTalk, Answer(200, {"errcode": 410100, "errmsg": "too fast"}), "transient", "too fast"),
    (PagerDuty, Answer(400, "Invalid routing key"), "account", "Invalid routing key"),
    (PagerDuty, Answer(503, "busy"), "transient", "busy"),
    (Telegram, Answer(404, {"ok": False, "error_code": 404, "description": "Not Found"}), "account",
     "Not Found"),
    (Webhook, Answer(410, "gone"), "account", "gone"),
    (Webhook, Answer(302, "moved", {"Location": "/elsewhere"}), "request", "moved"),
    (Webhook, Answer(200, {"error": {"code": 402, "message": "no credit"}}), "account", "no credit"),
    (Webhook, Answer(200, {"ok": False, "error": "bad field"}), "request", "bad field"),
    (Mail, ("RCPT", "550 5.1.1 No such user"), "request", "No such user"),
    (Mail, ("RCPT", "450 4.2.0 Greylisted"), "transient", "Greylisted"),
    (Mail, ("MAIL", "552 5.3.4 Too big"), "request", "Too big"),
    (Mail, ("DATA", "451 4.3.0 Try later"), "transient", "Try later"),
])
def test_a_service_has_its_own_meanings(box, kind, answer, expected, words):
    service = box.keep(kind())
    service.status = answer
    box.configure(service.config(breaker={"failures": 1}, **NO_RETRY), CHECK)
    box.run("once", status=None)
    [attempt] = attempts(box)
    assert attempt["class"] == expected and words in attempt["error"]
    assert len(service.requests) == 1


def test_discord_is_left_alone_until_its_bucket_refills(box):
    discord = box.keep(Discord())
    discord.script(Answer(200, {"id": "1"}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset-After": 1.5}))
    box.configure(discord.config(digest="0s"), CHECK, CHECK.replace("job", "other"))
    box.start()
    eventually(lambda: len(discord.requests) == 2)
    assert discord.requests[1].at - discord.requests[0].at >= 1.5


def test_telegram_is_left_alone_for_a_wait_that_is_only_in_its_words(box):
    phone = box.keep(Telegram())
    words = "Bad Request: too Many Requests: retry after 2"
    phone.script(Answer(400, {"ok": False, "error_code": 400, "description": words}))
    box.configure(phone.config(retry={"base": "10ms"}), CHECK)
    box.start()
    [message] = eventually(lambda: phone.messages)
    assert message.at - phone.requests[0].at >= 1.9


def test_dingtalk_gets_its_keyword_and_drops_a_second_copy(box):
    bot = box.keep(DingTalk())
    bot.keyword = "告警"
    bot.script("drop")
    box.configure(bot.config(keyword="告警", at_most_once=True), CHECK)
    box.start()
    eventually(lambda: len(bot.requests) == 2)
    assert len(bot.messages) == 1


def test_pagerduty_resolves_what_it_triggered(box):
    pager = box.keep(PagerDuty())
    box.configure(pager.config(), CHECK)
    box.run("once")
    [payload] = pager.open.values()
    assert payload["severity"] == "critical" and payload["custom_details"]["alert"] == "job"
    box.write("fine", "")
    box.run("once")
    assert pager.open == {}


def test_a_command_gets_the_event_on_its_input_and_in_its_environment(box):
    script = 'cat > event; printf %s "$BARKONCE_ALERT|$BARKONCE_CAUSE|$BARKONCE_TEXT" > fields'
    box.configure(toml_section("channel.script", kind="command", command=script), CHECK)
    box.run("once")
    assert json.loads((box.path / "event").read_text())["type"] == "firing"
    assert (box.path / "fields").read_text().startswith(f"job|{LINE}|🔴 job is failing on ")


@pytest.mark.parametrize("content_type, template, decode", [
    (None, '{"line": "{cause}", "team": "{{ labels.team }}"}', json.loads),
    ("application/x-www-form-urlencoded", "line={cause}&team={labels.team}",
     lambda body: {name: value for name, [value] in parse_qs(body.decode()).items()}),
])
def test_a_template_escapes_for_its_content_type(box, content_type, template, decode):
    hook = box.keep(Webhook())
    box.configure(hook.config(template=template, content_type=content_type), CHECK)
    box.run("once")
    assert decode(hook.requests[0].body) == {"line": LINE, "team": "agents"}


def test_a_template_words_a_chat_message(box):
    phone = box.keep(Telegram())
    box.configure(phone.config(template="{type}: {alert}\n{cause}"), CHECK)
    box.run("once")
    assert phone.messages[0].text == f"firing: job\n{LINE}"


@pytest.mark.parametrize("settings, words", [
    ({"kind": "webhook", "url": "https://a.example/", "template": '"{sumary}"'}, "did you mean {summary}"),
    ({"kind": "webhook", "url": "https://a.example/", "template": '{"a": {summary}}'}, "is not JSON"),
    ({"kind": "webhook", "url": "https://a.example/", "secret": "not base64!"}, "whsec_"),
    ({"kind": "webhook", "url": "https://a.example/", "headers": {"X": "a\r\nY: b"}}, "line break"),
    ({"kind": "webhook", "url": "https://a.example/", "proxy": "proxy.example"}, "must be a URL"),
    ({"kind": "webhook", "url": "file:///etc/passwd"}, "must be a URL"),
    ({"kind": "ntfy", "url": "https://ntfy.example/"}, "topic"),
    ({"kind": "pagerduty", "routing_key": "too-short"}, "32 characters"),
    ({"kind": "email", "url": "smtp://a.example", "from": "a@b", "to": "c@d, e@f"}, "not one address"),
    ({"kind": "telegram", "token": "1:a"}, "chat_id"),
    ({"kind": "telegarm"}, '"telegram"'),
])
def test_a_bad_setting_is_explained(box, settings, words):
    box.configure(toml_section("channel.bad", **settings))
    assert words in box.run("validate", status=78).stderr


def test_a_private_authority_is_trusted_only_when_named(box):
    authority = Authority(box.path)
    hook = box.keep(Webhook(tls=authority.context()))
    box.configure(hook.config(**NO_RETRY))
    refused = box.run("test", status=1)
    assert "certificate" in refused.stdout + refused.stderr and hook.requests == []
    box.configure(hook.config(ca_file="ca.pem"))
    box.run("test")
    assert len(hook.events) == 1


def test_a_proxy_carries_the_request_and_its_password_stays_hidden(box):
    authority = Authority(box.path)
    hook = box.keep(Webhook(tls=authority.context()))
    proxy = box.keep(Proxy(hook))
    box.configure(hook.config(ca_file=authority.file, proxy=proxy.url.replace("//", "//me:hunter2x@"),
                              **NO_RETRY))
    box.run("test")
    assert len(hook.events) == 1 and "proxy-authorization" in proxy.requests[0].headers
    proxy.status = 407
    refused = box.run("test", status=1)
    assert "407" in refused.stdout + refused.stderr and "hunter2x" not in refused.stdout + refused.stderr


def test_a_proxy_in_the_environment_is_not_used_for_this_machine(box):
    hook = box.keep(Webhook())
    proxy = box.keep(Proxy(hook))
    box.configure(hook.config())
    box.run("test", env={"http_proxy": proxy.url})
    assert len(hook.events) == 1 and proxy.requests == []


@pytest.mark.parametrize("implicit", [False, True], ids=["starttls", "smtps"])
def test_mail_goes_over_tls_and_threads_its_recovery(box, implicit):
    authority = Authority(box.path)
    server = box.keep(Mail(authority.context(), implicit))
    server.unknown = {"left@example.org"}
    box.configure(server.config(ca_file=authority.file, to=["left@example.org", "Ops <ops@example.org>"]),
                  CHECK + "notify_recovery = true")
    box.run("once")
    box.write("fine", "")
    box.run("once")
    first, second = (message.mail for message in server.messages)
    assert first["Subject"].startswith("🔴 job is failing on ") and first["Date"].datetime
    assert first["From"].addresses[0].display_name == "Wächter"
    assert second["In-Reply-To"] == first["Message-ID"] != second["Message-ID"]


def test_mail_sends_no_password_without_tls(box):
    server = box.keep(Mail())
    box.configure(server.config(starttls=None, **NO_RETRY))
    refused = box.run("test", status=1)
    assert "STARTTLS" in refused.stdout + refused.stderr and server.requests == []


def test_a_wrong_mail_password_halts_the_channel(box):
    server = box.keep(Mail())
    box.configure(server.config(password="wrong-password"), CHECK)
    box.run("once", status=None)
    assert [(attempt["class"], attempt["status"]) for attempt in attempts(box)] == [("account", 535)]


def test_a_mail_server_that_stalls_at_the_end_delays_nothing_else(box):
    server, site = box.keep(Mail()), box.keep(Webhook())
    server.hang = True
    probe = toml_section("check.site", kind="http", url=site.url, every="100ms")
    box.configure(server.config(timeout="5m"), CHECK, probe)
    daemon = box.start()
    eventually(lambda: server.requests and server.requests[0].body)
    seen = len(site.requests)
    eventually(lambda: len(site.requests) > seen + 5)
    daemon.stop()
    server.hang = False


def test_a_request_on_a_reused_connection_is_not_resent_in_silence(box):
    hook = box.keep(Webhook())
    hook.script(None, "drop")
    box.configure(hook.config(at_most_once=True), CHECK, CHECK.replace("job", "other"))
    box.run("once", status=None)
    assert len(hook.events) == 2 and len(box.rows("dead")) == 1


def test_a_connection_that_the_server_closed_is_no_failure(box):
    hook = box.keep(Webhook())
    box.configure(hook.config(at_most_once=True))
    box.start()
    for number in range(1, 6):
        box.run("report", f"job{number}", "--fail")
        eventually(lambda: len(hook.requests) == number and not box.rows("outbox"))
        hook.close_connections()
    assert [row["deliveries"][0]["state"] for row in box.rows("history")] == ["delivered"] * 5


def test_a_webhook_path_of_plain_words_is_masked_too(box, hook):
    hook.status = Answer(404, "Cannot POST /alerts/open-sesame")
    box.configure(hook.config(url=f"{hook.url}/open-sesame"))
    refused = box.run("test", status=1)
    assert "Cannot POST ***" in refused.stdout + refused.stderr
