"""Docker's and Podman's daemons on a Unix socket: events, container logs, the list and inspection."""

import contextlib
import datetime
import json
import secrets
import socket
import struct
import threading
import time

from .server import read_request

NEVER = "0001-01-01T00:00:00Z"


class Container:
    def __init__(self, daemon, name, policy="always", tty=False, labels=(), driver="local", rm=False):
        self.daemon, self.name, self.tty, self.driver = daemon, name, tty, driver
        self.auto_remove = rm
        self.policy, _, tries = policy.partition(":")
        self.tries = int(tries or 0)
        self.labels = dict(labels)
        self.id = secrets.token_hex(32)
        self.lines = []
        self.runs = 0  # A followed log ends with the run in which it was asked for.
        self.status, self.restarts, self.code, self.error, self.asked = "created", 0, 0, "", False
        self.created, self.started, self.finished = daemon.stamp(daemon.now()), NEVER, NEVER

    def event(self, action, **attributes):
        self.daemon.publish("container", action, self.id, self.labels | {"name": self.name} | attributes)

    def say(self, text):
        """As the daemon does, it cuts a line into pieces of 16 KiB, each with the line's stamp."""
        with self.daemon.changed:
            at, line = self.daemon.now(), f"{text}\n".encode()
            self.lines += [(at, line[start:][:16384]) for start in range(0, len(line), 16384)]
            self.daemon.changed.notify_all()

    def start(self):
        """By its policy if a restart is due, and otherwise on request."""
        with self.daemon.changed:
            self.restarts *= self.status == "restarting"
            self.status, self.code, self.asked = "running", 0, False
            self.started = self.daemon.stamp(self.daemon.now())
            self.daemon.publish("network", "connect", "bridge", {"container": self.id})
            self.event("start")

    def die(self, code):
        with self.daemon.changed:
            tries_left = code != 0 and (self.tries == 0 or self.restarts < self.tries)
            again = not self.asked and {"no": False, "on-failure": tries_left}.get(self.policy, True)
            self.status, self.code = "restarting" if again else "exited", code
            self.finished = self.daemon.stamp(self.daemon.now())
            self.restarts += again
            self.runs += 1
            self.daemon.publish("network", "disconnect", "bridge", {"container": self.id})
            self.event("die", exitCode=str(code))
            if self.auto_remove:
                self.remove()

    def fail_to_restart(self, error):
        """No event tells of this."""
        self.status, self.error = "exited", error

    def stop(self):
        self.asked = True
        self.event("kill", signal="15")
        self.die(143)
        self.event("stop")

    def restart_by_hand(self):
        self.stop()
        self.start()
        self.event("restart")

    def remove(self):
        del self.daemon.containers[self.id]
        self.event("destroy")

    def probe(self, times):
        for _ in range(times):
            for action in ("exec_create: /bin/true", "exec_start: /bin/true", "exec_die"):
                self.event(action)

    def listed(self):
        return {"Id": self.id, "Names": [f"/{self.name}"], "State": self.status, "Labels": self.labels}

    def inspected(self):
        return {
            "Created": self.created,
            "RestartCount": self.restarts,
            "HostConfig": {
                "RestartPolicy": {"Name": self.policy, "MaximumRetryCount": self.tries},
                "LogConfig": {"Type": self.driver, "Config": {}},
            },
            "State": {
                "Status": self.status,
                "Running": self.status in ("running", "restarting"),
                "Restarting": self.status == "restarting",
                "ExitCode": self.code,
                "Error": self.error,
                "StartedAt": self.started,
                "FinishedAt": self.finished,
            },
        }


class Docker:
    events_kept = 256
    unreadable_log = 501
    zone = datetime.UTC

    def __init__(self, path):
        self.path = path
        self.events = []
        self.containers = {}
        self.step = 0  # Seconds by which its clock is ahead.
        self.changed = threading.Condition()
        self._first_kept = 0
        self._listener = None

    def now(self):
        return time.time_ns() + self.step * 10**9

    def stamp(self, at):
        text = datetime.datetime.fromtimestamp(at // 10**9, self.zone).isoformat()
        return f"{text[:19]}.{at % 10**9:09}{text[19:].replace('+00:00', 'Z')}"

    def publish(self, kind, action, actor, attributes):
        with self.changed:
            at = self.now()
            about = {"Type": kind, "Action": action, "Actor": {"ID": actor, "Attributes": attributes}}
            self.events.append(about | {"scope": "local", "time": at // 10**9, "timeNano": at})
            self.changed.notify_all()

    def run(self, name, **options):
        container = Container(self, name, **options)
        self.containers[container.id] = container
        container.event("create")
        container.start()
        return container

    def run_task(self, service, slot=1):
        """Swarm restarts nothing: it runs a new container, and keeps the last five of each slot."""
        prefix = f"{service}.{slot}."
        for old in [one for one in self.containers.values() if one.name.startswith(prefix)][:-4]:
            old.remove()
        name = prefix + secrets.token_hex(13)[:25]
        labels = {"com.docker.swarm.service.name": service, "com.docker.swarm.task.name": name}
        return self.run(name, policy="no", labels=labels)

    def restart(self):
        """It forgets its events, and starts its containers again."""
        running = [one for one in self.containers.values() if one.status == "running"]
        self.__exit__()
        for container in running:
            container.stop()
        self._first_kept = len(self.events)
        for container in running:
            container.start()
        self.__enter__()

    def __enter__(self):
        self._listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        threading.Thread(target=self._listen, args=(self._listener,), daemon=True).start()
        return self

    def __exit__(self, *_):
        with self.changed:
            listener, self._listener = self._listener, None
            self.changed.notify_all()
        if listener:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()
            self.path.unlink()

    def _listen(self, listener):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(
                    target=self._serve, args=(listener.accept()[0], listener), daemon=True
                ).start()

    def _serve(self, connection, listener):
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
            if not (request := read_request(stream)):
                return
            with self.changed:
                status, pieces = self._answer(request, lambda: self._listener is listener)
            connection.sendall(f"HTTP/1.1 {status} -\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
            for piece in pieces:
                for part in filter(None, (piece[:5], piece[5:])):  # Chunks need not align with anything.
                    connection.sendall(b"%x\r\n%s\r\n" % (len(part), part))
            connection.sendall(b"0\r\n\r\n")

    def _answer(self, request, alive):
        query, path = request.query, request.path.split("/")[1:]
        since, until = self._nanos(query.get("since", "0")), self._nanos(query.get("until", "9" * 11))
        if path == ["events"]:
            if since > until:
                return 400, [b'{"message":"`since` time cannot be after `until` time"}']
            events = self._events(since, until, alive)
            return 200, (json.dumps(event).encode() + b"\n" for event in events)
        if path == ["containers", "json"]:
            shown = [one for one in self.containers.values() if one.status == "running" or query.get("all")]
            return 200, [json.dumps([one.listed() for one in shown]).encode()]
        if not (one := self.containers.get(path[1])):
            return 404, [b'{"message":"No such container"}']
        if path[2] == "json":
            return 200, [json.dumps(one.inspected()).encode()]
        if one.driver == "none":
            return self.unreadable_log, [b'{"message":"this log driver cannot be read"}']
        run, first = one.runs, max(0, len(one.lines) - int(query.get("tail", 10**9)))
        follow = query.get("follow") == "1"
        lines = self._watch(
            one.lines, first, lambda: follow and alive() and one.status == "running" and one.runs == run
        )
        stamped = (f"{self.stamp(at)} ".encode() + text for at, text in lines if since <= at <= until)
        return 200, (text if one.tty else struct.pack(">BxxxI", 2, len(text)) + text for text in stamped)

    @staticmethod
    def _nanos(text):
        whole, _, fraction = text.partition(".")
        return int(whole) * 10**9 + int(fraction.ljust(9, "0"))

    def _events(self, since, until, alive):
        """It goes back through those that it has kept, to the first that is too old."""
        first = len(self.events)
        oldest = max(self._first_kept, first - self.events_kept)
        while first > oldest and self.events[first - 1]["timeNano"] >= since:
            first -= 1
        events = self._watch(self.events, first, lambda: alive() and self.now() < until)
        return (event for event in events if event["timeNano"] <= until)

    def _watch(self, items, first, going_on):
        """A list's items, and those that are added to it while `going_on`."""
        more = True
        while more:
            with self.changed:
                self.changed.wait_for(lambda: first < len(items) or not going_on())
                more, fresh = going_on(), items[first:]
            first += len(fresh)
            yield from fresh


class Podman(Docker):
    """It keeps all events, stamps in the host's zone, reads times as floats, and has words of its own."""

    unreadable_log = 500
    zone = datetime.timezone(datetime.timedelta(hours=8))

    def publish(self, kind, action, actor, attributes):
        if action == "die":
            attributes |= {"containerExitCode": attributes["exitCode"]}
        if action != "kill":
            super().publish(kind, {"destroy": "remove"}.get(action, action), actor, attributes)

    @staticmethod
    def _nanos(text):
        return int(float(text) * 10**9)

    def _events(self, since, until, alive):
        events = self._watch(self.events, 0, lambda: alive() and self.now() < until)
        return (event for event in events if since < event["timeNano"] < until)
