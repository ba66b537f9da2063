"""The other programs that a benchmark starts."""

import json
import socket
from collections import defaultdict

import common  # noqa: F401 (it puts the harness on the path)

from harness import Box, eventually, free_port


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def alertmanager(box: Box, port: int, hook: str | None = None) -> list[str]:
    """Its command. Without a webhook's URL nobody is told."""
    receiver = {"name": "hook", "webhook_configs": [{"url": hook}] if hook else []}
    route = {"receiver": "hook", "group_by": ["alertname"]}
    file = box.write("alertmanager.yml", json.dumps({"route": route, "receivers": [receiver]}))
    return ["prometheus-alertmanager", f"--config.file={file}", f"--storage.path={box.path}/alertmanager",
            f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address="]


def monit(box: Box, every: int, checks: list[str]) -> list[str]:
    """Its command."""
    files = [f"set {name}file {box.path}/monit.{name}" for name in ("pid", "id", "state")]
    control = box.write("monitrc", "\n".join([f"set daemon {every}", *files, *checks, ""]))
    control.chmod(0o600)
    return ["monit", "-c", str(control)]


class Site:
    """nginx, which answers every request with 200, and is quick enough not to be what is measured."""

    def __init__(self, box: Box) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = box.path / "access.log"
        folders = "".join(f"{use}_temp_path {box.path};"
                          for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        settings = box.write("nginx.conf", f"""
            daemon off; master_process off; pid {box.path}/nginx.pid;
            worker_rlimit_nofile 16000; events {{ worker_connections 15000; }}
            http {{
              {folders} log_format times '$msec $uri'; access_log {self.log} times;
              server {{ listen 127.0.0.1:{self.port} backlog=4096; return 200 ok; }}
            }}""")
        box.spawn("/usr/sbin/nginx", "-c", settings, "-e", "stderr")
        eventually(lambda: listens(self.port))

    def visits(self) -> dict[str, list[float]]:
        """When each path was asked for."""
        times = defaultdict(list)
        for line in self.log.read_text().split("\n")[:-1]:
            at, path = line.split()
            times[path].append(float(at))
        return times

    def requests(self) -> int:
        return sum(map(len, self.visits().values()))
