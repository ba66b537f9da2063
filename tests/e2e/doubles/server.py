"""A small HTTP/1.1 server that records requests and fails on demand."""

import contextlib
import json
import socket
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

from harness import free_port


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml_value(value[key])}" for key in value) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def toml_section(title, **values):
    """A table's text. Values that are None are left out."""
    lines = [f"{key} = {toml_value(value)}\n" for key, value in values.items() if value is not None]
    return f"[{title}]\n" + "".join(lines)


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


class Headers(dict):
    """Names match in any letter case."""

    def __getitem__(self, name):
        return super().__getitem__(name.lower())

    def __contains__(self, name):
        return super().__contains__(name.lower())

    def get(self, name, default=None):
        return super().get(name.lower(), default)


@dataclass
class Request:
    at: float
    method: str
    target: str
    headers: Headers
    body: bytes
    status: int | None = None

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @cached_property
    def json(self):
        try:
            return json.loads(self.body.decode())
        except ValueError:
            return None


@dataclass
class Answer:
    """A body is text, bytes, a value to send as JSON, or an iterator of bytes to stream."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Message:
    """What a person would see."""

    text: str
    request: Request
    id: int = 0

    @property
    def at(self):
        return self.request.at

    @property
    def json(self):
        return self.request.json


class Double:
    """Subclasses give `serve`, and `settings` for their channel.

    `status` answers every request so. `script` sets the next answers, each a status, an Answer, None for
    the usual one, or "drop" to act on the request and then close without a reply.
    """

    name = "hook"
    path = ""

    def __init__(self, tls=None):
        self.requests = []
        self.messages = []
        self.status = None
        self.retry_after = None
        self.hang = False
        self.port = free_port()
        self.connections = 0
        self._tls = tls
        self._script = deque()
        self._listener = None
        self.open_connections = set()

    def serve(self, request):
        return Answer(200, "ok")

    def refuse(self, status, request):
        return Answer(status, f"status {status}")

    def settings(self):
        return {"kind": type(self).__name__.lower(), "url": self.url}

    def is_scripted(self, request):
        return True

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}{self.path}"

    def config(self, name=None, **extra):
        return toml_section(f"channel.{name or self.name}", **(self.settings() | extra))

    def script(self, *answers):
        self._script.extend(answers)

    def accept(self, request, text):
        message = Message(text, request, len(self.messages) + 1)
        self.messages.append(message)
        return message

    def start(self):
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=4096)
        self._acceptor = threading.Thread(target=self._listen, args=(self._listener,), daemon=True)
        self._acceptor.start()
        return self

    def stop(self):
        listener, self._listener = self._listener, None
        if listener:
            listener.shutdown(socket.SHUT_RDWR)
            self._acceptor.join()
            listener.close()
        self.close_connections()

    def close_connections(self):
        for connection in list(self.open_connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _listen(self, listener):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._tls:
                    connection = self._tls.wrap_socket(connection, True, do_handshake_on_connect=False)
                self.connections += 1
                self.open_connections.add(connection)
                threading.Thread(target=self._converse, args=(connection,), daemon=True).start()

    def _converse(self, connection):
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
            while (request := read_request(stream)) and self._respond(request, connection):
                pass
        self.open_connections.discard(connection)

    def _respond(self, request, connection):
        """Returns whether the connection stays open."""
        scripted = self.is_scripted(request)
        if self.hang:
            if scripted:
                self.requests.append(request)
            connection.recv(1)
            return False
        answer = None
        if scripted:
            try:
                answer = self._script.popleft()
            except IndexError:
                answer = self.status
        drop = answer == "drop"
        if drop or answer in (None, 200):
            answer = self.serve(request)
        elif isinstance(answer, int):
            answer = self.refuse(answer, request)
            if self.retry_after is not None:
                answer.headers["Retry-After"] = self.retry_after
        request.status = answer.status
        if scripted:
            self.requests.append(request)
        return not drop and write_answer(connection, answer) and request.headers.get("connection") != "close"


def read_request(stream):
    first = stream.readline().decode("latin-1").split()
    if len(first) != 3:
        return None
    headers = Headers()
    while line := stream.readline().strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    length = int(headers.get("content-length", 0))
    body = stream.read(length)
    return Request(time.monotonic(), first[0], first[1], headers, body) if len(body) == length else None


def write_answer(connection, answer):
    body, headers = answer.body, dict(answer.headers)
    if isinstance(body, (dict, list)):
        body, headers["Content-Type"] = json.dumps(body), "application/json"
    if isinstance(body, str):
        body = body.encode()
    whole = isinstance(body, bytes)
    if whole:
        headers["Content-Length"] = len(body)
    head = f"HTTP/1.1 {answer.status} -\r\n" + "".join(f"{name}: {headers[name]}\r\n" for name in headers)
    connection.sendall(f"{head}\r\n".encode() + (body if whole else b""))
    for piece in () if whole else body:
        connection.sendall(piece)
    return whole
