"""Telegram's Bot API, for one bot in one chat."""

import html
import itertools
import re
import threading
from http import HTTPStatus

from .server import Answer, Double, Message, utf16_length

TAGS = {"a", "b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "code", "pre", "blockquote"}


class Refusal(Exception):
    def __init__(self, status, words, **parameters):
        body = {"ok": False, "error_code": status, "description": words}
        self.answer = Answer(status, body | ({"parameters": parameters} if parameters else {}))


def bad_request(words, **parameters):
    return Refusal(400, f"Bad Request: {words}", **parameters)


def parse_html(markup):
    """Returns the visible text, and the part of it in which @names are live."""
    visible, live, open_tags = "", "", []
    for piece in re.split(r"(<[^<>]*>)", markup):
        if tag := re.fullmatch(r"<(/?)([\w-]+)[^<>]*>", piece):
            if tag[2] not in TAGS or (tag[1] and open_tags[-1:] != [tag[2]]):
                raise bad_request(f"can't parse entities: Unsupported tag {piece}")
            open_tags = open_tags[:-1] if tag[1] else [*open_tags, tag[2]]
        elif "<" in piece:
            raise bad_request("can't parse entities: Unclosed start tag")
        else:
            text = re.sub(r"&(lt|gt|amp|quot|#\d+);", lambda entity: html.unescape(entity[0]), piece)
            visible += text
            live += "" if {"code", "pre"} & set(open_tags) else text
    if open_tags:
        raise bad_request("can't parse entities: Can't find end tag")
    return visible, live


class Telegram(Double):
    """`requests`, `status` and `script` leave out getUpdates, which `polls` and `conflict` are for.

    `chat_type`, `permissions` and `membership` are what getChat and getChatMember show, and decide whether
    the bot may write. In a private chat, "kicked" means that the person has blocked it.
    """

    name = "phone"

    def __init__(self, token="123456:AAE-made-up_token-for-tests_0123456789", chat_id=-1001234567890,
                 **options):
        super().__init__(**options)
        self.token = self.secret = token
        self.chat_id = chat_id
        self.chat_type = "supergroup"
        self.permissions = {"can_send_messages": True}
        self.membership = {"status": "member"}
        self.migrated = {}
        self.deleted = set()
        self.edits = []
        self.answers = []
        self.mentions = []
        self.polls = []
        self.conflict = False
        self._updates = []
        self._ids = itertools.count(1000)
        self._changed = threading.Condition()

    def settings(self):
        return {"kind": "telegram", "api_url": self.url, "token": self.token, "chat_id": self.chat_id}

    def migrate(self, new_id):
        self.migrated[str(self.chat_id)] = new_id
        self.chat_id = new_id

    def press(self, message, label, user=7, chat=None):
        buttons = itertools.chain(*message.json["reply_markup"]["inline_keyboard"])
        data = next(button["callback_data"] for button in buttons if button["text"].startswith(label))
        about = {"message_id": message.id, "chat": {"id": chat or self.chat_id}}
        self.update(callback_query={"id": str(next(self._ids)),
                                    "from": {"id": user, "username": f"user{user}"},
                                    "message": about, "chat_instance": "1", "data": data})

    def say(self, text, user=7, chat=None):
        self.update(message={"message_id": next(self._ids), "from": {"id": user, "username": f"user{user}"},
                             "chat": {"id": chat or self.chat_id}, "text": text})

    def update(self, **content):
        with self._changed:
            self._updates.append({"update_id": next(self._ids), **content})
            self._changed.notify_all()

    def is_scripted(self, request):
        return not request.path.endswith("/getUpdates")

    def refuse(self, status, request):
        if status == 429 and self.retry_after is not None:
            words = f"Too Many Requests: retry after {self.retry_after}"
            return Refusal(429, words, retry_after=self.retry_after).answer
        words = {400: "Bad Request: chat not found", 403: "Forbidden: bot was blocked by the user"}
        return Refusal(status, words.get(status, HTTPStatus(status).phrase)).answer

    def serve(self, request):
        methods = {"getMe": lambda _: {"id": 123456, "is_bot": True, "username": "test_bot"},
                   "getChat": self._look_up, "getChatMember": self._member, "sendChatAction": self._act,
                   "sendMessage": self._send, "editMessageText": self._edit,
                   "answerCallbackQuery": self._answer, "getUpdates": self._poll}
        bot, _, method = request.path.rpartition("/")
        try:
            if bot != f"/bot{self.token}":
                raise Refusal(401, "Unauthorized")
            if method not in methods:
                raise Refusal(404, "Not Found")
            if request.body and request.json is None:
                raise bad_request("strings must be encoded in UTF-8")
            return Answer(200, {"ok": True, "result": methods[method](request)})
        except Refusal as refusal:
            return refusal.answer

    def _look_up(self, request):
        """As with a basic or a public group, it works after the bot has left, and for an old id too."""
        chat = str(request.json.get("chat_id"))
        if chat in self.migrated:
            return {"id": int(chat), "type": "group"}
        if chat != str(self.chat_id):
            raise bad_request("chat not found")
        rights = {"permissions": self.permissions} if "group" in self.chat_type else {}
        return {"id": self.chat_id, "type": self.chat_type} | rights

    def _member(self, request):
        self._look_up(request)
        if request.json.get("user_id") != int(self.token.partition(":")[0]):
            raise bad_request("user not found")
        return self.membership

    def _chat(self, request):
        """The chat, if the bot is in it."""
        chat, status = self._look_up(request), self.membership["status"]
        if str(chat["id"]) in self.migrated:
            raise bad_request("group chat was upgraded to a supergroup chat",
                              migrate_to_chat_id=self.migrated[str(chat["id"])])
        if status == "kicked" and self.chat_type == "private":
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        if how := {"kicked": "was kicked from", "left": "is not a member of"}.get(status):
            raise Refusal(403, f"Forbidden: bot {how} the {self.chat_type} chat")
        return chat

    def _act(self, request):
        if request.json.get("action") != "typing":
            raise bad_request("wrong parameter action in request")
        return bool(self._chat(request))

    def _may_write(self):
        if self.chat_type == "channel":
            return self.membership.get("can_post_messages")
        rights = self.permissions["can_send_messages"] and self.membership.get("can_send_messages", True)
        return rights or self.membership["status"] == "administrator"

    def _visible(self, request):
        raw = request.json.get("text", "")
        text, live = parse_html(raw) if request.json.get("parse_mode") == "HTML" else (raw, raw)
        if not text.strip():
            raise bad_request("message text is empty")
        if len(raw.encode()) > 32768 or utf16_length(text) > 4096:
            raise bad_request("message is too long")
        self.mentions += re.findall(r"(?<!\w)@\w{5,}", live)
        return text

    def _send(self, request):
        chat = self._chat(request)
        if not self._may_write():
            raise bad_request("not enough rights to send text messages to the chat")
        if request.json.get("message_thread_id") == 1:
            raise bad_request("message thread not found")
        reply = request.json.get("reply_parameters", {})
        if reply.get("message_id") in self.deleted and not reply.get("allow_sending_without_reply"):
            raise bad_request("message to be replied not found")
        for button in itertools.chain(*request.json.get("reply_markup", {}).get("inline_keyboard", [])):
            if not 1 <= len(button["callback_data"].encode()) <= 64:
                raise bad_request("BUTTON_DATA_INVALID")
        message = self.accept(request, self._visible(request))
        return {"message_id": message.id, "chat": chat, "text": message.text}

    def _edit(self, request):
        chat, number = self._chat(request), request.json.get("message_id")
        versions = [message for message in self.messages + self.edits if message.id == number]
        if not versions or number in self.deleted:
            raise bad_request("message to edit not found")
        text = self._visible(request)
        if text == versions[-1].text:
            raise bad_request("message is not modified")
        self.edits.append(Message(text, request, number))
        return {"message_id": number, "chat": chat, "text": text}

    def _answer(self, request):
        text = request.json.get("text", "")
        if len(text) > 200:
            raise bad_request("MESSAGE_TOO_LONG")
        self.answers.append(Message(text, request))
        return True

    def _poll(self, request):
        self.polls.append(request)
        if self.conflict:
            raise Refusal(409, "Conflict: terminated by other getUpdates request; "
                               "make sure that only one bot instance is running")
        asked = request.json or request.query
        with self._changed:
            self._updates = [new for new in self._updates if new["update_id"] >= int(asked.get("offset", 0))]
            self._changed.wait_for(lambda: self._updates, min(int(asked.get("timeout", 0)), 50))
            return list(self._updates)
