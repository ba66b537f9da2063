"""A receiver of webhooks, which verifies Standard Webhooks signatures if it has a secret."""

import base64
import hmac

from .server import Answer, Double


def sign(key, message):
    return base64.b64encode(hmac.digest(key, message, "sha256")).decode()


class Webhook(Double):
    path = "/alerts"

    def __init__(self, secret=None, **options):
        super().__init__(**options)
        self.secret = secret
        self.events = []

    def settings(self):
        return {"kind": "webhook", "url": self.url, "secret": self.secret}

    def serve(self, request):
        if self.secret and not self._is_signed(request):
            return Answer(401, "bad signature")
        if request.headers.get("content-type") == "application/json":
            if request.json is None:
                return Answer(400, "not JSON")
            self.events.append(request.json)
        self.accept(request, request.body.decode())
        return Answer(200)

    def _is_signed(self, request):
        prefix = f"{request.headers.get('webhook-id')}.{request.headers.get('webhook-timestamp')}."
        expected = sign(base64.b64decode(self.secret.removeprefix("whsec_")), prefix.encode() + request.body)
        return f"v1,{expected}" in request.headers.get("webhook-signature", "").split()
