"""What stands between a client and a service: a private certificate authority, and a proxy."""

import contextlib
import os
import socket
import ssl
import subprocess
import threading

from harness import Box

from .server import Answer, Double, write_answer


class Authority:
    """`file` is its own certificate, for `ca_file`."""

    def __init__(self, folder):
        self.folder = folder
        self.file = str(folder / "ca.pem")
        self._request("ca", "-days", "3650")

    def _request(self, name, *options, age="+0"):
        # Not the faketime command, which fails if a killed process with its id left a semaphore behind.
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
             "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key",
             "-out", f"{name}.pem", *options], cwd=self.folder, check=True, capture_output=True,
            env=os.environ | Box.faked_clock(FAKETIME=age))

    def context(self, days_left=90, names="IP:127.0.0.1"):
        """For a server."""
        self._request("leaf", "-CA", "ca.pem", "-CAkey", "ca.key", "-days", str(days_left + 10),
                      "-addext", f"subjectAltName={names}", age="-10d")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "leaf.pem", self.folder / "leaf.key")
        return context


class Proxy(Double):
    """Tunnels every CONNECT to one double, whatever host it names."""

    def __init__(self, target):
        super().__init__()
        self.target = target

    def _respond(self, request, connection):
        self.requests.append(request)
        if self.status or request.method != "CONNECT":
            return write_answer(connection, Answer(self.status or 405))
        with socket.create_connection(("127.0.0.1", self.target.port)) as onward:
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=pour, args=(onward, connection), daemon=True).start()
            pour(connection, onward)
        return False


def pour(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
