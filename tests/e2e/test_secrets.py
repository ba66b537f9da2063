"""By whatever way a secret comes in, it reaches no message, database file, page or log. The cause does."""

import contextlib
import sqlite3
import time
from urllib.parse import quote

from doubles import Answer, Webhook
from harness import eventually
from listening import Listening, alert
from loglines import systemd_turn

SECRET = "hunter2made"
CAUSE = "token: ECONNREFUSED"
LINE = f"Error: dial app:{SECRET}@tcp(db:3306)/shop, ['tool', '--password', '{SECRET}']: {CAUSE}"
YAML = f"db:\n  password:\n    {SECRET}\n"


def stored(box):
    return "".join(file.read_text("latin-1") for file in box.path.glob("state.db*") if file.is_file())


def test_no_way_in_leaks(box, hook):
    site = box.keep(Webhook())
    site.status = Answer(500, LINE)
    box.write("line", LINE)
    box.write("yaml", YAML)
    box.write("value", f"secret: |\n  {SECRET} Error: refused\n")
    box.write("app.log", "")
    box.write("syslog", "")
    api = Listening(box, hook.config(), f"""
        [check.log]
        kind = "log"
        files = ["app.log"]
        patterns = ["Error", "refused password (?P<instance>.+)"]
        [check.loop]
        kind = "crashloop"
        files = ["syslog"]
        [check.line]
        kind = "command"
        command = "cat {box.path}/line; false"
        fire_after = "0s"
        [check.yaml]
        kind = "command"
        command = "cat {box.path}/yaml; false"
        fire_after = "0s"
        [check.site]
        kind = "http"
        url = "{site.url}"
        fire_after = "0s"
        [check.pulse]
        kind = "heartbeat"
        period = "1h"
        """)
    box.append("app.log", f"{LINE}\nrefused password {SECRET}1\nrefused password {SECRET}2\n")
    box.append("syslog", "".join(systemd_turn("shop", time.time() - 3 + n, n, LINE) for n in range(4)))
    box.run("report", "pulse", "--fail", "-m", LINE)
    box.run("report", "last-line", "--fail", "-m", "starting\n" * 40 + YAML)
    box.run("wrap", "value", "--", "sh", "-c", "cat value; false", status=1)
    box.run("report", "cut", "--fail", "-m", f"password={SECRET} " + "x" * (16 * 1024 - len(SECRET) - 1))
    box.run("report", f"sync/https://me:{SECRET}@example.org", "--fail")
    box.run("wrap", "job", "--key", f"token={SECRET}", "--", "sh", "-c", "cat line; false", status=1)
    box.run("wrap", "env", "--", "sh", "-c", 'echo "Error: refused $SHOP_TOKEN"; false', status=1,
            env={"SHOP_TOKEN": SECRET})
    api.post(alert(password=f"open {SECRET}", annotations={"summary": LINE}))

    def open_alerts():
        return [name for name, state in box.states().items() if state == "firing"]

    eventually(lambda: len(open_alerts()) == 15 and not box.rows("outbox"))
    pages = ["/", "/history", "/metrics", "/api/v2/alerts"]
    pages += [f"/alert?key={quote(key)}" for key in open_alerts()]
    places = {
        "messages": str(hook.events),
        "pages": "".join(api.get(path).text for path in pages),
        "commands": "".join(str(box.rows(verb, status=None)) for verb in ("status", "history", "dead")),
        "log": api.daemon.log,
        "database": stored(box),
    }
    api.daemon.stop()
    places["closed database"] = stored(box)
    assert [place for place, text in places.items() if SECRET in text] == []
    assert CAUSE in places["pages"]
    told = {event["alert"].split("/")[0] for event in hook.events if CAUSE in str(event)}
    assert told == {"log", "loop", "line", "site", "pulse", "job", "Down"}


def test_keys_that_differ_only_in_a_secret_each_run_once(box):
    box.configure("")
    for number in (1, 2, 1, 2):
        box.run("wrap", "job", "--key", f"token={SECRET}{number}", "--", "sh", "-c", f"echo {number} >> runs")
    assert (box.path / "runs").read_text() == "1\n2\n" and SECRET not in stored(box)


def test_a_key_that_was_stored_in_plain_text_still_holds(box):
    box.configure("")
    box.run("wrap", "job", "--key", "first", "--", "true")
    with contextlib.closing(sqlite3.connect(box.path / "state.db")) as database, database:
        database.execute("UPDATE jobs SET key = ?", [f"token={SECRET}"])
    box.run("wrap", "job", "--key", f"token={SECRET}", "--", "touch", "ran")
    assert not (box.path / "ran").exists()
