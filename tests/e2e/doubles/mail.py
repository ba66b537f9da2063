"""A real SMTP server, aiosmtpd, that can refuse on demand."""

import asyncio
import email.policy
import socket
import time

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from .server import Double, Request


class Mail(Double):
    """`status` and `script` take the HTTP status whose class the refusal should have, or (STEP, REPLY)."""

    secret = "made-up-mail-password"
    refusals = {400: ("DATA", "554 5.7.1 status 400"), 401: ("MAIL", "530 5.7.0 status 401"),
                503: ("MAIL", "451 4.3.0 status 503")}

    def __init__(self, tls=None, implicit=False):
        super().__init__(tls=tls)
        self.implicit = implicit
        self.unknown = set()

    @property
    def url(self):
        return f"{'smtps' if self.implicit else 'smtp'}://127.0.0.1:{self.port}"

    def settings(self):
        return {"kind": "email", "url": self.url, "from": "Wächter <barkonce@example.org>",
                "to": ["ops@example.org"], "username": "barkonce", "password": self.secret,
                "starttls": None if self._tls else False}

    def start(self):
        with socket.create_server(("127.0.0.1", self.port)) as probe:
            self.port = probe.getsockname()[1]
        starttls = self._tls and not self.implicit
        security = {"tls_context": self._tls} if starttls else {"ssl_context": self._tls}
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="localhost", ready_timeout=20,
            authenticator=self._login, auth_require_tls=bool(starttls), **security)
        self._controller.start()
        return self

    def stop(self):
        self._controller.stop()

    def _login(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == self.secret, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        refusal = self._script.popleft() if self._script else self.status
        step, reply = self.refusals.get(refusal, refusal) or ("", "")
        envelope.mail_from, envelope.refusal = address, {step: reply}
        envelope.request = Request(time.monotonic(), "MAIL", "", {}, b"")
        self.requests.append(envelope.request)
        return envelope.refusal.get("MAIL", "250 OK") if session.authenticated else "530 5.7.0 Log in first"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return envelope.refusal.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        envelope.request.body = envelope.content
        while self.hang:
            await asyncio.sleep(0.05)
        if "DATA" not in envelope.refusal:
            mail = email.message_from_bytes(envelope.content, policy=email.policy.strict)
            self.accept(envelope.request, mail.get_content().replace("\r\n", "\n")).mail = mail
        return envelope.refusal.get("DATA", "250 OK")
