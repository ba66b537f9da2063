"""Slack, Discord, ntfy, Feishu and DingTalk. `mentions` lists whatever would have called people."""

import html
import re
import time

from .server import Answer, Double, utf16_length
from .webhook import sign


class Chat(Double):
    def __init__(self, **options):
        super().__init__(**options)
        self.mentions = []


class Slack(Chat):
    secret = "made0up0slack0secret0123"
    path = f"/services/T0000/B0000/{secret}"

    def serve(self, request):
        if request.path != self.path:
            return Answer(404, "no_service")
        text = (request.json or {}).get("text")
        if not text or len(text) > 4000:
            return Answer(400, "invalid_payload")
        self.mentions += re.findall(r"<[!@][^>]*>|@(?:everyone|channel|here)", text)
        self.accept(request, html.unescape(re.sub(r"^([*`])(.*)\1$", r"\2", text, flags=re.M)))
        return Answer(200, "ok")


class Discord(Chat):
    secret = "made-up_discord-token_0123456789"
    path = f"/api/webhooks/42/{secret}"

    def refuse(self, status, request):
        return Answer(status, {"message": f"status {status}", "code": 0})

    def serve(self, request):
        if request.path != self.path:
            return Answer(401, {"message": "Invalid Webhook Token", "code": 50027})
        if request.method == "GET":
            return Answer(200, {"id": "42", "token": self.secret})
        content = (request.json or {}).get("content")
        if not content or utf16_length(content) > 2000:
            return Answer(400, {"message": "Invalid Form Body", "code": 50035})
        if request.query.get("wait") != "true":
            return Answer(204)
        if request.json.get("allowed_mentions") != {"parse": []}:
            self.mentions += re.findall(r"@everyone|@here|<@[!&]?\d+>", content)
        visible = re.sub(r"`([^`]*)`|\\(.)|[*_~|]", lambda found: found[1] or found[2] or "", content)
        return Answer(200, {"id": str(self.accept(request, visible).id)})


class Ntfy(Chat):
    secret = "made-up-topic"
    path = f"/{secret}"

    def refuse(self, status, request):
        return Answer(status, {"code": status * 100 + 1, "http": status, "error": f"status {status}"})

    def serve(self, request):
        if len(request.body) > 8192:
            return self.refuse(413, request)
        if request.path != "/" or (request.json or {}).get("topic") != self.secret:
            return self.refuse(400, request)
        if len(request.json["message"].encode()) >= 4096:
            return Answer(200, {"id": "file", "attachment": {"name": "attachment.txt"}})
        message = self.accept(request, f"{request.json.get('title', '')}\n{request.json['message']}".strip())
        return Answer(200, {"id": str(message.id), "event": "message"})


class SignedChat(Chat):
    """`refuse` gives the service's own reply for a 429, which is never a 429."""

    def refuse(self, status, request):
        return self.throttled() if status == 429 else super().refuse(status, request)

    def settings(self):
        return super().settings() | {"secret": self.key}


class Feishu(SignedChat):
    secret = "0a1b2c3d-made-up00-feishu"
    key = "made-up-signing-key"
    path = f"/open-apis/bot/v2/hook/{secret}"

    def throttled(self):
        return Answer(400, {"code": 9499, "msg": "too many request", "data": {}})

    def serve(self, request):
        body = request.json or {}
        if request.path != self.path:
            return Answer(200, {"code": 19001, "msg": "param invalid: incoming webhook access token invalid"})
        if len(request.body) > 20000 or body.get("msg_type") != "text":
            return Answer(200, {"code": 9499, "msg": "Bad Request"})
        stamp = body.get("timestamp", "0")
        if abs(int(stamp) - time.time()) > 3600 or body["sign"] != sign(f"{stamp}\n{self.key}".encode(), b""):
            return Answer(200, {"code": 19021, "msg": "sign match fail or timestamp is not within one hour"})
        self.mentions += re.findall(r"<at\b[^>]*>", body["content"]["text"])
        self.accept(request, body["content"]["text"])
        return Answer(200, {"code": 0, "msg": "success", "data": {}})


class DingTalk(SignedChat):
    secret = "0123456789abcdefmadeupdingtalk"
    key = "SECmade-up-signing-key"
    path = f"/robot/send?access_token={secret}"
    keyword = ""

    def throttled(self):
        return Answer(200, {"errcode": 660026, "errmsg": "sending too many messages per minute"})

    def serve(self, request):
        body, stamp = request.json or {}, request.query.get("timestamp", "0")
        if request.query.get("access_token") != self.secret:
            return Answer(200, {"errcode": 400101, "errmsg": "access_token does not exist"})
        signed = request.query.get("sign") == sign(self.key.encode(), f"{stamp}\n{self.key}".encode())
        if abs(int(stamp) / 1000 - time.time()) > 3600 or not signed:
            return Answer(200, {"errcode": 310000, "errmsg": "sign not match"})
        if len(request.body) > 20000 or body.get("msgtype") != "text":
            return Answer(200, {"errcode": 400105, "errmsg": "unsupported message"})
        if self.keyword not in body["text"]["content"]:
            return Answer(200, {"errcode": 310000, "errmsg": "keywords not in content"})
        self.mentions += body.get("at", [])
        if body.get("msgUuid", "") not in [message.json.get("msgUuid") for message in self.messages]:
            self.accept(request, body["text"]["content"])
        return Answer(200, {"errcode": 0, "errmsg": "ok"})
