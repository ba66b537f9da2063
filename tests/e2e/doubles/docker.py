"""A Docker daemon on a Unix socket: events, container logs, the list and inspection."""

import contextlib
import hashlib
import json
import socket
import struct
import threading
import time

from .server import read_request


def nanos(text):
    whole, _, fraction = text.partition(".")
    return int(whole) * 10**9 + int(fraction.ljust(9, "0"))


def stamp(at):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at // 10**9)) + f".{at % 10**9:09}Z"


class Container:
    def __init__(self, daemon, name, policy, tty):
        self.daemon, self.name, self.policy, self.tty = daemon, name, policy, tty
        self.id = hashlib.sha256(name.encode()).hexdigest()
        self.lines = []
        self.runs = 0  # A followed log ends with the run in which it was asked for.
        self.running = False

    def event(self, action, **attributes):
        at = time.time_ns()
        self.daemon.events.append(
            {
                "Type": "container",
                "Action": action,
                "scope": "local",
                "time": at // 10**9,
                "timeNano": at,
                "Actor": {"ID": self.id, "Attributes": {"name": self.name, **attributes}},
            }
        )

    def say(self, text):
        """As the daemon does, it cuts a line into pieces of 16 KiB, each with the line's stamp."""
        at, line = time.time_ns(), f"{text}\n".encode()
        self.lines += [(at, line[start:][:16384]) for start in range(0, len(line), 16384)]

    def start(self):
        self.running = True
        self.event("start")

    def die(self, code):
        self.running = False
        self.runs += 1
        self.event("die", exitCode=str(code))

    def restart_by_hand(self):
        self.event("kill", signal="15")
        self.die(143)
        self.event("stop")
        self.start()
        self.event("restart")


class Docker:
    def __init__(self, path):
        self.path = path
        self.events = []
        self.containers = {}
        self._listener = None

    def run(self, name, policy="always", tty=False):
        container = Container(self, name, policy, tty)
        self.containers[container.id] = container
        container.start()
        return container

    def __enter__(self):
        self._listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        threading.Thread(target=self._listen, args=(self._listener,), daemon=True).start()
        return self

    def __exit__(self, *_):
        listener, self._listener = self._listener, None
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
            status, pieces = self._answer(read_request(stream), lambda: self._listener is listener)
            connection.sendall(f"HTTP/1.1 {status} -\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
            for piece in pieces:
                for part in filter(None, (piece[:5], piece[5:])):  # Chunks need not align with anything.
                    connection.sendall(b"%x\r\n%s\r\n" % (len(part), part))
            connection.sendall(b"0\r\n\r\n")

    def _answer(self, request, alive):
        query, path = request.query, request.path.split("/")[1:]
        since, until = nanos(query.get("since", "0")), nanos(query.get("until", "9" * 11))
        if path == ["events"]:
            events = watch(self.events, 0, lambda: alive() and time.time_ns() < until)
            return 200, (
                json.dumps(event).encode() + b"\n" for event in events if since <= event["timeNano"] <= until
            )
        if path == ["containers", "json"]:
            return 200, [
                json.dumps(
                    [
                        {"Id": one.id, "Names": [f"/{one.name}"]}
                        for one in self.containers.values()
                        if one.running or query.get("all")
                    ]
                ).encode()
            ]
        if not (one := self.containers.get(path[1])):
            return 404, [b'{"message":"No such container"}']
        if path[2] == "json":
            return 200, [json.dumps({"HostConfig": {"RestartPolicy": {"Name": one.policy}}}).encode()]
        run, first = one.runs, max(0, len(one.lines) - int(query.get("tail", 10**9)))
        lines = watch(
            one.lines,
            first,
            lambda: query.get("follow") == "1" and alive() and one.running and one.runs == run,
        )
        stamped = (f"{stamp(at)} ".encode() + text for at, text in lines if since <= at <= until)
        return 200, (text if one.tty else struct.pack(">BxxxI", 2, len(text)) + text for text in stamped)


def watch(items, first, going_on):
    """A list's items, and those that are added to it while `going_on`."""
    while (more := going_on()) or first < len(items):
        while first < len(items):
            yield items[first]
            first += 1
        time.sleep(0.01 * more)
