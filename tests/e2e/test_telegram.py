"""Telegram's own ways: edits, topics, a chat that moves, and buttons."""

import pytest

from doubles import Answer, Telegram
from harness import eventually

CHECK = """
    [check.job]
    kind = "command"
    command = "test -e fine || { echo 'Error: 402 Insufficient credits' >&2; exit 1; }"
    every = "100ms"
    recover_after = "0s"
"""


@pytest.fixture
def phone(box):
    return box.keep(Telegram())


def fail_then_heal(box, between=lambda: None):
    box.run("once")
    between()
    box.write("fine", "")
    box.run("once")


def held(box):
    return {row["alert"]: row["held"] for row in box.rows("status")}["job"]


def test_a_recovery_edits_the_first_message(box, phone):
    box.configure(phone.config(topic=77), CHECK)
    fail_then_heal(box)
    [message], [edit] = phone.messages, phone.edits
    assert message.json["message_thread_id"] == 77 and message.text.endswith("Next reminder in 60 min.")
    assert edit.id == message.id and edit.text.startswith("✅ job has recovered") and "402" in edit.text


def test_an_edit_that_cannot_be_made_makes_no_sound(box, phone):
    spare = box.keep(Telegram(token="654321:another-made-up-token"))
    box.configure(phone.config(fallback="spare"), spare.config("spare"), CHECK)
    fail_then_heal(box, lambda: phone.deleted.add(1))
    assert [request.status for request in phone.requests] == [200, 400]
    assert spare.requests == [] and box.rows("dead") == box.rows("outbox") == []


def test_a_spoken_recovery_replies_even_to_a_deleted_message(box, phone):
    box.configure(phone.config(topic=1), CHECK + "notify_recovery = true")
    fail_then_heal(box, lambda: phone.deleted.add(1))
    assert phone.messages[1].json["reply_parameters"]["message_id"] == 1


def test_a_chat_that_moves_is_followed_across_restarts(box, phone):
    box.configure(phone.config(), CHECK)
    phone.migrate(-1009999999999)
    box.run("once")
    box.run("report", "other", "--fail")
    assert [request.status for request in phone.requests] == [400, 200, 200]


def test_refused_markup_goes_again_as_plain_text(box, phone):
    phone.script(Answer(400,
                        {"ok": False, "error_code": 400, "description": "Bad Request: can't parse entities"}))
    box.configure(phone.config(), CHECK)
    box.run("once")
    [message] = phone.messages
    assert "parse_mode" not in message.json and "<" not in message.text


def test_an_unknown_chat_is_explained_and_not_retried(box, phone):
    box.configure(phone.config(chat_id="-42"), CHECK)
    tested = box.run("test", status=1)
    assert "chat not found" in tested.stdout + tested.stderr
    for _ in range(3):
        box.run("once", status=None)
    [letter] = [row for row in box.rows("dead") if row["alert"] == "job"]
    assert [attempt["error"] for attempt in letter["attempts"]] == ["Bad Request: chat not found"]


@pytest.mark.parametrize("label, hold", [("Ack", "ack"), ("Silence", "silence")])
def test_a_button_acts_and_the_history_says_who_pressed(box, phone, label, hold):
    box.configure(phone.config(buttons=True), CHECK)
    box.start()
    phone.press(eventually(lambda: phone.messages)[0], label)
    eventually(lambda: phone.answers)
    assert held(box) == hold
    assert "@user7" in box.run("history", "--json").stdout


def test_only_the_chat_and_its_allowed_users_are_obeyed(box, phone):
    box.configure(phone.config(buttons=True, allowed_users=[7]), CHECK)
    box.start()
    [message] = eventually(lambda: phone.messages)
    phone.say("/status", chat=555)
    phone.say("/status", user=8)
    phone.update(callback_query={"id": "1", "from": {"id": 7}, "data": "ack:1"})
    phone.press(message, "Ack", user=8)
    phone.press(message, "Ack", chat=555)
    phone.say("/status@test_bot")
    eventually(lambda: len(phone.answers) == 3 and len(phone.messages) >= 2)
    assert held(box) is None
    assert len(phone.messages) == 2 and "job" in phone.messages[1].text


def test_another_poller_stops_ours_but_not_the_sending(box, phone):
    phone.conflict = True
    box.configure(phone.config(buttons=True))
    daemon = box.start()
    eventually(lambda: "a bot of their own" in daemon.log)
    box.run("report", "job", "--fail")
    eventually(lambda: any("job" in message.text for message in phone.messages))
    assert len(phone.polls) == 1
