"""The listener itself: its token, limits, TLS, reloads and pings."""

import base64
import resource
import socket
import ssl
import subprocess
import urllib.request

import pytest

from harness import eventually, free_port
from listening import TOKEN, Listening, alert
from scenes import Switch, told, with_hook

POST = f"POST /api/v2/alerts HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
HEARTBEAT = """
    [check.nightly]
    kind = "heartbeat"
    period = "24h"
    ping_id = "made-up-ping-id"
    recover_after = "0s"
    """


@pytest.fixture
def api(box):
    return Listening(box)


def connect(api, text=""):
    client = api.box.keep(socket.create_connection(("127.0.0.1", api.port), timeout=30))
    client.sendall(text.encode())
    return client


def rest_of(client):
    with client.makefile("rb") as stream:
        return stream.read().decode()


def certify(box, name):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", f"{name}.key", "-out", f"{name}.crt"],
                   cwd=box.path, check=True, capture_output=True)
    return {"tls_certificate_file": f"{name}.crt", "tls_key_file": f"{name}.key"}


def test_all_but_pings_and_health_need_the_token(box, api):
    def basic(password):
        return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode()}

    for path in ("/", "/history", "/metrics", "/api/v2/alerts", "/ping", "/healthz/../metrics"):
        for token in (None, TOKEN[:-1], TOKEN + "x", TOKEN.upper()):
            assert api.ask("GET", path, token=token).status == 401
    assert api.ask("POST", "/api/v2/alerts", [alert()], token=None).status == 401
    assert box.states() == {}
    assert api.ask("GET", "/metrics", headers=basic("")).headers["WWW-Authenticate"].startswith("Basic")
    assert api.ask("GET", "/metrics", headers=basic(TOKEN)).status == 200
    assert api.ask("GET", "/healthz", token=None).text == "ok\n"
    assert api.ask("GET", "/nowhere").status == 404
    assert api.ask("PUT", "/api/v2/alerts").headers["Allow"] == "POST, GET"
    assert TOKEN not in api.daemon.log


@pytest.mark.parametrize("text, status, words", [
    (POST + "Content-Length: 99999999\r\n\r\n[", 413, "16777216 bytes"),
    (POST + "Transfer-Encoding: chunked\r\n\r\nfffffff\r\n", 413, "16777216 bytes"),
    (POST + "Transfer-Encoding: chunked\r\n\r\n1;" + "x" * 99999, 431, "32768 bytes"),
    (POST + "X: " + "x" * 99999, 431, "32768 bytes"),
    (POST + "X: y\r\n" * 9999 + "\r\n", 431, "32768 bytes"),
    (POST + "Content-Length: 2\r\nContent-Length: 3\r\n\r\n[]", 400, "not HTTP"),
    ("\x16\x03\x01 hello\r\n\r\n", 400, "not HTTP")], ids=range(7))
def test_a_request_past_a_limit_is_refused_in_words(api, text, status, words):
    answer = rest_of(connect(api, text))
    assert answer.startswith(f"HTTP/1.1 {status} ") and words in answer
    api.post(alert())


def test_chunks_pipelining_continue_head_and_old_clients(api):
    client = connect(api, POST + "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n")
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(b'b\r\n[{"labels":\r\nb\r\n{"a":"b"}}]\r\n0\r\n\r\nHEAD /healthz HTTP/1.1\r\n\r\n'
                   + f"GET /api/v2/alerts HTTP/1.0\r\nAuthorization: bearer {TOKEN}\r\n\r\n".encode())
    *heads, body = rest_of(client).split("\r\n\r\n")
    assert [head[:12] for head in heads] == ["HTTP/1.1 200"] * 3
    assert body.startswith('[{"labels":{"a":"b"}') and body.endswith("}]\n")


def test_slow_clients_stall_nobody_and_make_room(api):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    api.post(*[alert(n=str(n), annotations={"text": "x " * 10000}) for n in range(500)])
    connect(api, f"GET /api/v2/alerts HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n").recv(1)
    uploading = connect(api, POST + "Expect: 100-continue\r\nConnection: close\r\nContent-Length: 2\r\n\r\n[")
    uploading.recv(100)
    slow = [connect(api, "GET /hea") for _ in range(2100)]
    api.post(alert())
    uploading.sendall(b"]")
    assert rest_of(uploading).startswith("HTTP/1.1 200")
    assert "the limit is 2048" in rest_of(slow[0])
    assert rest_of(slow[-1]).startswith("HTTP/1.1 408")


def test_tls_and_a_renewed_certificate(box):
    def health(trusted):
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=box.path / trusted)))
        with opener.open(f"https://127.0.0.1:{api.port}/healthz", timeout=30) as reply:
            return reply.read()

    api = Listening(box, **certify(box, "old"))
    connect(api)  # A handshake that never comes.
    assert health("old.crt") == b"ok\n"
    renewed = certify(box, "new")
    api.configure(**renewed | {"tls_key_file": "old.key"})
    assert "cannot be used" in box.run("validate", status=78).stderr
    api.daemon.reload()
    assert health("old.crt") == b"ok\n"
    api.configure(**renewed)
    api.daemon.reload()
    assert health("new.crt") == b"ok\n"


def test_a_reload_changes_the_token_and_the_port_or_leaves_both(box, api):
    taken = box.keep(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    api.configure(address=f"127.0.0.1:{taken}", token="another-token")
    api.daemon.reload()
    assert "Address already in use" in api.daemon.log
    api.get("/metrics")

    old, api.port = api.port, free_port()
    api.configure(token="another-token")
    api.daemon.reload()
    assert [api.ask("GET", "/metrics", token=each).status for each in (TOKEN, "another-token")] == [401, 200]
    box.configure()
    api.daemon.reload()
    for port in (old, api.port):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


@pytest.mark.parametrize("lines, words", [
    ("", "token"), ('token = "x"\naddress = "9693"', "IP address and a port"),
    ('token = "x"\naddress = "127.0.0.1:99999"', "IP address and a port"),
    ('token = "x"\naddress = "::1:9693"', "IP address and a port"),
    ('token = "x"\ntls_key_file = "barkonce.toml"', "tls_certificate")])
def test_a_bad_section_is_named(box, lines, words):
    box.configure("[listen]\n" + lines)
    assert words in box.run("validate", status=78).stderr


def test_pings(box):
    api = Listening(box, HEARTBEAT)

    def ping(suffix, method="POST", body=None):
        reply = api.ask(method, "/ping/made-up-ping-id" + suffix, body, token=None)
        return reply.status, reply.text

    assert ping("/start?rid=1") == ping("/log") == (200, "OK")
    assert ping("/3", body="no space left" + " " * 200000) == (200, "OK")
    api.crash()
    [row] = box.rows("status")
    assert row["state"] == "firing" and "exit 3: no space left" in str(box.rows("history"))
    assert ping("", "HEAD") == (200, "")
    eventually(lambda: box.states() == {"nightly": "ok"})
    assert ping("/fail", "GET") == (200, "OK") and box.states() == {"nightly": "firing"}
    assert ping("/256") == ping("/soon") == (400, "invalid url format")
    assert ping("x") == (404, "not found") and api.ask("GET", "/ping/", token=None).status == 404


def test_a_port_that_is_taken_pages_and_stops_no_check(box):
    port = free_port()
    hook = with_hook(box, Switch(box, failing=True).config(),
                     f"[listen]\naddress = '127.0.0.1:{port}'\ntoken = '{TOKEN}'")
    with socket.create_server(("127.0.0.1", port)):
        daemon = box.start()
        eventually(lambda: sorted(told(hook, own=True)) == [("firing", "api"), ("firing", "barkonce/listen")])
        daemon.reload()
        assert "not reloaded" not in daemon.log
    assert any("Address already in use" in event["summary"] for event in hook.events)
    eventually(lambda: "listening on" in daemon.log)
    socket.create_connection(("127.0.0.1", port)).close()
