"""The services that keep the state of an alert: PagerDuty's Events API and Alertmanager's."""

import re
from datetime import datetime, timezone

from .server import Answer, Double


class PagerDuty(Double):
    secret = "0123456789abcdef0123456789madeup"
    path = "/v2/enqueue"

    def __init__(self, **options):
        super().__init__(**options)
        self.open = {}

    def settings(self):
        return super().settings() | {"routing_key": self.secret}

    def serve(self, request):
        event = request.json or {}
        key, payload = event.get("dedup_key", ""), event.get("payload", {})
        if event.get("routing_key") != self.secret:
            return Answer(400, "Invalid routing key")
        described = (0 < len(payload.get("summary", "")) <= 1024 and payload.get("source")
                     and payload.get("severity") in ("critical", "error", "warning", "info"))
        if not 0 < len(key) <= 255 or (event["event_action"] == "trigger" and not described):
            return Answer(400, {"status": "invalid event", "message": "Event object is invalid"})
        if event["event_action"] == "trigger":
            self.open[key] = payload
            self.accept(request, payload["summary"])
        elif event["event_action"] == "resolve":
            self.open.pop(key, None)
        return Answer(202, {"status": "success", "message": "Event processed", "dedup_key": key})


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


class Alertmanager(Double):
    """An empty post is always accepted, and is listed in `beats` only.

    Like the oldest that barkonce may post to, it takes only classic label names.
    """

    secret = "made-up-bearer-0123"

    def __init__(self, **options):
        super().__init__(**options)
        self.alerts = {}
        self.beats = []

    def settings(self):
        return super().settings() | {"token": self.secret}

    def is_scripted(self, request):
        return request.json != []

    @property
    def firing(self):
        now = datetime.now(timezone.utc)
        return [alert["labels"] for alert in list(self.alerts.values()) if moment(alert["endsAt"]) > now]

    def serve(self, request):
        if request.headers.get("authorization") != f"Bearer {self.secret}":
            return Answer(401, "Unauthorized")
        if request.path != "/api/v2/alerts" or not isinstance(request.json, list):
            return Answer(400, {"code": 400, "message": "not a list of alerts"})
        self.beats.append(request)
        for alert in request.json:
            named = all(re.fullmatch(r"[a-zA-Z_]\w*", name, re.A) for name in alert["labels"])
            if not named or moment(alert["startsAt"]) > moment(alert["endsAt"]):
                return Answer(400, '"invalid alert"')
            identity = frozenset(alert["labels"].items())
            if identity not in self.alerts:
                self.accept(request, "\n".join([*alert["labels"].values(), *alert["annotations"].values()]))
            self.alerts[identity] = alert
        return Answer(200)
