"""`barkonce init`."""

import os
import pty
import subprocess
import tomllib
from pathlib import Path

import pytest

from doubles import Telegram
from harness import BINARY, ROOT


@pytest.fixture
def phone(box):
    return box.keep(Telegram())


def init(box, *arguments, **options):
    return box.run("init", *arguments, stdin=subprocess.DEVNULL, **options)


def init_with(box, phone, *arguments, **options):
    return init(box, "--api-url", phone.url, *arguments, env={"TELEGRAM_BOT_TOKEN": phone.token}, **options)


def written(box):
    return tomllib.loads(Path(box.config).read_text())


def test_with_no_terminal_and_no_token_it_writes_a_valid_file_once(box):
    assert "barkonce init" in box.run("status", status=78).stderr
    assert "no channel" in init(box).stdout
    box.run("validate")
    assert "channel" not in written(box) and written(box)["check"]["disk"]["fire_after"] == "5m"

    box.write("barkonce.toml", "# mine\n")
    assert "never overwrites" in init(box, status=1).stderr
    assert Path(box.config).read_text() == "# mine\n"


def test_it_writes_where_the_other_commands_look(box):
    env = box.env | {"XDG_CONFIG_HOME": str(box.path / "config")}
    for command in ("init", "validate"):
        printed = subprocess.check_output([BINARY, command], env=env, stdin=subprocess.DEVNULL, text=True)
        assert str(box.path / "config/barkonce/barkonce.toml") in printed


def test_it_finds_the_chat_and_leaves_the_updates(box, phone):
    phone.say("/start")
    done = init_with(box, phone)
    assert written(box)["channel"]["phone"]["chat_id"] == phone.chat_id
    assert [(poll.query, poll.body) for poll in phone.polls] == [({}, b"")]
    assert phone.token not in done.stdout + done.stderr + Path(box.config).read_text()
    assert (box.path / "telegram.token").stat().st_mode & 0o777 == 0o600

    box.run("test")
    assert len(phone.messages) == 1


def test_a_chat_that_is_given_is_tried_without_reading_updates(box, phone):
    phone.chat_id = "@my_channel"
    assert "chat not found" in init_with(box, phone, "--chat-id", "@my_chanel", status=1).stderr
    assert not list(box.path.iterdir())
    init_with(box, phone, "--chat-id", "@my_channel")
    assert written(box)["channel"]["phone"]["chat_id"] == "@my_channel"
    assert (phone.polls, phone.messages) == ([], [])


def test_with_a_given_chat_a_wrong_token_stops_it_and_an_outage_does_not(box, phone):
    phone.status = 401
    assert "check the token" in init_with(box, phone, "--chat-id", 1, status=1).stderr
    phone.status = 502
    assert "Could not try the chat" in init_with(box, phone, "--chat-id", 1).stderr
    assert written(box)["channel"]["phone"]["chat_id"] == 1


def test_a_group_is_found_under_its_latest_id(box, phone):
    phone.chat_id = -1005
    phone.update(my_chat_member={"chat": {"id": -5, "title": "ops"}, "new_chat_member": {"status": "member"}})
    phone.update(message={"chat": {"id": -5}, "migrate_to_chat_id": -1005})
    phone.update(message={"chat": {"id": -1005, "title": "ops\x1b[2J"}, "migrate_from_chat_id": -5})
    assert "\x1b" not in init_with(box, phone).stderr
    assert written(box)["channel"]["phone"]["chat_id"] == -1005


@pytest.mark.parametrize("trouble, advice", [
    (lambda phone: None, "send /start to @test_bot"),
    (lambda phone: [phone.say("hi", chat=chat) for chat in (1, 2)], "choose one of these chats"),
    (lambda phone: setattr(phone, "conflict", True), "another program"),
    (lambda phone: setattr(phone, "status", 401), "check the token"),
    (lambda phone: phone.script("drop", "drop"), "cannot reach Telegram"),
])
def test_without_a_sure_chat_it_says_why_and_writes_nothing(box, phone, trouble, advice):
    trouble(phone)
    said = init_with(box, phone, status=1).stderr
    assert advice in said and phone.token not in said
    assert not list(box.path.iterdir())


def test_another_token_is_not_overwritten(box, phone):
    token = box.write("telegram.token", "1:other")
    init_with(box, phone, "--chat-id", 1, status=1)
    assert token.read_text() == "1:other" and not Path(box.config).exists()


def test_on_a_terminal_it_asks_and_does_not_show_the_token(box, phone):
    ours, theirs = pty.openpty()
    process = box.spawn(BINARY, "init", "-c", box.config, "--api-url", phone.url,
                        stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    terminal = box.keep(open(ours, "r+b", buffering=0))
    screen = bytearray()

    def expect(words):
        while words not in screen:
            screen.extend(terminal.read(1000))

    expect(b"(Enter for none)")
    terminal.write(phone.token.encode() + b"\n")
    expect(b"press Enter")
    phone.say("/start")
    terminal.write(b"\n")
    expect(b"barkonce doctor")
    assert process.wait(20) == 0 and phone.token.encode() not in screen
    assert written(box)["channel"]["phone"]["chat_id"] == phone.chat_id


def test_it_watches_what_it_finds(box):
    log = box.write('we"ird/pm2.log', "")
    socket = box.write("run/docker.sock", "")
    box.write(".openclaw/openclaw.json", "{ // JSON5\n gateway: { auth: { port: 1 }, port: 18790 } }")
    found = init(box, env={"PM2_HOME": str(log.parent), "XDG_RUNTIME_DIR": str(socket.parent)}).stdout
    assert all(name in found for name in ("PM2", "Docker", "OpenClaw"))
    box.run("validate")

    checks = written(box)["check"]
    assert str(log) in checks["loops"]["files"] and checks["loops"]["docker"] == str(socket)
    assert checks["openclaw-ready"]["url"] == "http://127.0.0.1:18790/readyz"


def test_a_unit_is_held_by_its_own_loop_and_by_no_other(box):
    box.configure("[check.loops]\nkind = 'push'\n[check.units]\nkind = 'push'",
                  "depends_on = ['loops/{instance}']")
    for name in ("loops/a[1].service", "units/a[1].service", "units/a1.service"):
        box.run("report", name, "--fail")
    assert [row["alert"] for row in box.rows("status") if row["held"]] == ["units/a[1].service"]


def test_its_openclaw_checks_are_those_of_the_example(box):
    box.write(".config/systemd/user/openclaw-gateway.service", "ExecStart=node gateway --port 18789\n")
    init(box)
    example = tomllib.loads((ROOT / "conf/examples/openclaw.toml").read_text())["check"]
    ours = {name: check for name, check in written(box)["check"].items() if name.startswith("openclaw")}
    assert len(ours) >= 4
    for name, check in ours.items():
        for key in (check.keys() | example[name].keys()) - {"files", "journal", "depends_on"}:
            assert check[key] == example[name][key]
