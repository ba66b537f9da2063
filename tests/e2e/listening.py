"""A daemon with a listener, and a client for it."""

import http.client
import json
import time
from dataclasses import dataclass
from datetime import datetime, timezone

from harness import free_port

TOKEN = "listener-t0ken-made-up"


def stamp(ahead=0.0):
    moment = datetime.fromtimestamp(time.time() + ahead, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def alert(name="Down", *, annotations=None, starts=None, ends=None, **labels):
    fields = {"labels": {"alertname": name} | labels, "annotations": annotations,
              "startsAt": starts, "endsAt": ends}
    return {key: value for key, value in fields.items() if value is not None}


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.text)


class Listening:
    def __init__(self, box, *parts, **settings):
        self.box = box
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.configure(*parts, **settings)
        self.daemon = box.start()

    def configure(self, *parts, **settings):
        settings = {"address": f"127.0.0.1:{self.port}", "token": TOKEN} | settings
        lines = "".join(f'{key} = "{value}"\n' for key, value in settings.items())
        self.box.configure(*parts, "[listen]\n" + lines)

    def crash(self):
        self.daemon.kill()
        self.daemon = self.box.start()

    def ask(self, method, path, body=None, headers=None, token=TOKEN):
        """A body that is a list or a dict goes as JSON."""
        sent = {"Authorization": f"Bearer {token}"} if token else {}
        if body is not None:
            sent["Content-Type"] = "application/json"
        if isinstance(body, (list, dict)):
            body = json.dumps(body)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, sent | (headers or {}))
            reply = connection.getresponse()
            return Response(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def get(self, path):
        reply = self.ask("GET", path)
        assert reply.status == 200, reply.text
        return reply

    def post(self, *alerts, status=200, headers=None):
        """As Prometheus does, it posts again when told that the store is slow."""
        for _ in range(10):
            reply = self.ask("POST", "/api/v2/alerts", list(alerts), headers)
            if reply.status != 503 or status == 503:
                break
            time.sleep(int(reply.headers["Retry-After"]))
        assert reply.status == status, reply.text
        return reply

    def alerts(self, query=""):
        return self.get("/api/v2/alerts?" + query).json
