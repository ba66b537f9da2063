"""`barkonce doctor`."""

import subprocess

import pytest

from doubles import Telegram, Webhook, toml_section
from harness import free_port


def remarks(box, status):
    return {row["subject"]: row for row in box.rows("doctor", status=status)}


def test_it_sends_nothing_and_stores_nothing(box):
    phone, hook = box.keep(Telegram()), box.keep(Webhook())
    box.write("app.log", "")
    box.configure(phone.config(), hook.config(), toml_section("deadman", url=hook.url),
                  toml_section("check.loops", kind="crashloop", files=["app.log"]),
                  toml_section("check.sick", kind="command", command=["false"]))
    before = set(box.path.iterdir())
    states = {subject: row["state"] for subject, row in remarks(box, 0).items()}
    assert states == {"configuration": "ok", "daemon": "note", "database": "ok", "check loops": "ok",
                      "check sick": "note", "channel phone": "ok", "channel hook": "ok", "deadman": "ok"}
    assert set(box.path.iterdir()) == before
    assert (phone.messages, phone.polls, hook.requests) == ([], [], [])


@pytest.mark.parametrize("settings, words", [
    ({"kind": "log", "files": ["logs/*.log"], "patterns": ["x"]}, "no file matches"),
    ({"kind": "crashloop", "journal": "."}, "journal"),
    ({"kind": "crashloop", "docker": "no.sock"}, "no.sock"),
    ({"kind": "command", "command": ["no-such-program"]}, "no-such-program"),
    ({"kind": "disk", "path": "no-such-folder"}, "no-such-folder"),
])
def test_it_finds_a_blind_check(box, settings, words):
    box.configure(toml_section("check.eye", **settings))
    row = remarks(box, 1)["check eye"]
    assert row["state"] == "problem" and words in row["text"] and row["fix"]


def test_it_finds_every_mute_channel_and_shows_no_secret(box):
    phone = box.keep(Telegram())
    wrong = "123456:AAE-revoked_token_0123456789"
    box.configure(phone.config("token", token=wrong), phone.config("chat", chat_id=5),
                  toml_section("channel.port", kind="webhook", url=f"http://127.0.0.1:{free_port()}/"),
                  toml_section("channel.program", kind="command", command=["./page.sh"]))
    rows = remarks(box, 1)
    for name, words in {"token": "Unauthorized", "chat": "chat not found", "port": "connect",
                        "program": "page.sh"}.items():
        row = rows[f"channel {name}"]
        assert row["state"] == "problem" and words in row["text"] and row["fix"]
    printed = box.run("doctor", status=1).stdout
    assert "4 problems" in printed and wrong not in printed


@pytest.mark.parametrize("chat_type, open_to_all, membership, words", [
    ("group", True, {"status": "left"}, "not a member"),
    ("group", True, {"status": "kicked"}, "was kicked"),
    ("private", True, {"status": "kicked"}, "blocked by the user"),
    ("supergroup", True, {"status": "restricted", "is_member": True, "can_send_messages": False}, "no right"),
    ("supergroup", False, {"status": "member"}, "no right"),
    ("channel", True, {"status": "left"}, "not a member"),
    ("channel", True, {"status": "administrator", "can_post_messages": False}, "no right"),
    ("channel", True, {"status": "administrator", "can_post_messages": True}, ""),
    ("supergroup", False, {"status": "administrator"}, ""),
    ("supergroup", True, {"status": "restricted", "is_member": True, "can_send_messages": True}, ""),
    ("private", True, {"status": "member"}, ""),
])
def test_it_and_init_pass_only_a_chat_that_takes_a_message(box, chat_type, open_to_all, membership, words):
    phone = box.keep(Telegram())
    phone.chat_type, phone.membership = chat_type, membership
    phone.permissions = {"can_send_messages": open_to_all}
    status = 1 if words else 0
    done = box.run("init", "--api-url", phone.url, f"--chat-id={phone.chat_id}", status=status,
                   env={"TELEGRAM_BOT_TOKEN": phone.token}, stdin=subprocess.DEVNULL)
    assert words in done.stderr and bool(list(box.path.iterdir())) != bool(words)
    box.configure(phone.config())
    assert words in remarks(box, status)["channel phone"]["text"] and phone.messages == []
    box.run("test", status=status)


def test_it_follows_a_group_to_its_new_id(box):
    phone = box.keep(Telegram(chat_id=-5))
    box.configure(phone.config())
    phone.migrate(-1005)
    remarks(box, 0)
    phone.membership = {"status": "left"}
    remarks(box, 1)


def test_it_knows_of_a_refusal_that_connecting_cannot_show(box):
    hook = box.keep(Webhook())
    box.configure(hook.config())
    hook.status = 401
    box.run("report", "backup", "--fail")
    assert "401" in remarks(box, 1)["channel hook"]["text"]
    hook.status = None
    box.run("test")
    remarks(box, 0)


def test_it_sees_the_daemon_and_a_damaged_database(box):
    box.configure()
    daemon = box.start()
    assert remarks(box, 0)["daemon"]["text"] == "running"
    daemon.stop()
    subprocess.run("rm state.db-*; yes | head -c 9000 >state.db", shell=True, cwd=box.path)
    assert "damaged" in remarks(box, 1)["database"]["text"]


def test_it_gets_through_more_checks_than_it_runs_at_once(box):
    box.configure(*(toml_section(f"check.c{number}", kind="file", path=".") for number in range(250)))
    assert sum(subject.startswith("check") for subject in remarks(box, 0)) == 250
