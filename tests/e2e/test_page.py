"""The web page, in a real Chromium. PAGE_SHOTS names a folder to keep screenshots in."""

import base64
import os
import re
import shutil
from html import unescape
from urllib.parse import urlencode

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from doubles import Answer, Double, Webhook
from harness import eventually
from listening import TOKEN, Listening, alert

MARKUP = """Error: <script>document.title='x'</script><img src=x onerror=alert(1)> "a" & 'b' </pre> 中文"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "no-proxy-server",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def log_in(browser, api):
    browser.get(api.url.replace("//", f"//me:{TOKEN}@"))
    browser.get(api.url)


def shown(browser):
    return browser.execute_script("return document.body ? document.body.innerText : ''")


def press(browser, label):
    browser.execute_script("window.stale = true")
    browser.find_element(By.XPATH, f"//*[self::button or self::a][normalize-space()='{label}']").click()
    eventually(lambda: browser.execute_script("return !window.stale && document.readyState == 'complete'"))


def emulate(browser, width, scheme):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                            {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                            {"features": [{"name": "prefers-color-scheme", "value": scheme}]})


def keep_screenshot(browser, name):
    if folder := os.environ.get("PAGE_SHOTS"):
        shot = browser.execute_cdp_cmd("Page.captureScreenshot", {"captureBeyondViewport": True})
        with open(f"{folder}/{name}.png", "wb") as file:
            file.write(base64.b64decode(shot["data"]))


def test_markup_stays_text_in_every_view_and_nothing_overflows(box, browser):
    box.write("app.log", "")
    api = Listening(box, '[check.errors]\nkind = "log"\nfiles = ["app.log"]\npatterns = ["Error"]')
    eventually(box.states)
    box.append("app.log", MARKUP + "\n")
    api.post(alert("<b>Bold</b>", path='"><i>[x]*&' + "long" * 60, annotations={"summary": "<u>under</u>"}))
    eventually(lambda: box.states()["errors"] == "firing")
    log_in(browser, api)
    browser.get_log("browser")
    search = urlencode({"q": MARKUP[7:70]})
    views = {"now": "/", "alert": "/alert?key=errors", "history": "/history?" + search}
    backgrounds = set()
    for name, path in views.items():
        browser.get(api.url + path)
        assert MARKUP in shown(browser)
        assert browser.find_elements(By.CSS_SELECTOR, "script, main img, main i, main u") == []
        for width, scheme in ((360, "dark"), (1280, "light")):
            emulate(browser, width, scheme)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            backgrounds.add(browser.execute_script("return getComputedStyle(document.body).backgroundColor"))
            keep_screenshot(browser, f"{name}-{width}")
        loaded = browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
        assert loaded and all(each.startswith(api.url + "/files/") for each in loaded)
    assert len(backgrounds) == 2 and browser.get_log("browser") == []

    browser.get(api.url)
    press(browser, "<b>Bold</b> is firing")
    assert len(browser.find_elements(By.CSS_SELECTOR, "svg rect")) == 3 and '"><i>[x]*&' in shown(browser)
    assert len(browser.find_elements(By.CLASS_NAME, "event")) == 1


def test_the_buttons(box, browser):
    hook = box.keep(Webhook())
    hook.status = 404
    api = Listening(box, hook.config())
    api.post(alert("Gone"))
    eventually(lambda: box.rows("dead"))
    box.run("resolve", "*")
    api.post(alert(disk="[a]"), alert(disk="a", severity="info"))
    eventually(lambda: len(box.rows("dead")) == 3)
    log_in(browser, api)
    assert "status 404" in shown(browser) and "3 dead" in shown(browser)

    hook.status = None
    press(browser, "Retry")
    eventually(lambda: hook.events)
    browser.get(api.url + "/?q=%5BA%5D")
    press(browser, "Ack")
    assert "It is acknowledged" in shown(browser) and browser.current_url.endswith("?q=%5BA%5D")
    press(browser, "Silence 1h")
    held = {row["alert"]: row["held"] for row in box.rows("status", "Down/*")}
    assert held == {"Down/disk=[a]": "silence", "Down/disk=a,severity=info": None}
    press(browser, "Lift")
    assert box.rows("status", "Down/*")[0]["held"] == "ack"
    assert "Acknowledged by the web page" in shown(browser)

    box.run("resolve", "*")
    browser.execute_script("document.querySelector('[value=silence]').value = 'ack'")
    press(browser, "Silence 1h")
    assert "no alert that is ON" in shown(browser)


def test_another_site_cannot_press_a_button(box, browser):
    api = Listening(box)
    api.post(alert())
    log_in(browser, api)
    other = box.keep(Double())
    other.serve = lambda request: Answer(200, f"""
        <form method="post" action="{api.url}/order"><input name="order" value="ack">
        <input name="key" value="Down"><button>Win</button></form>""", {"Content-Type": "text/html"})
    browser.get(other.url)
    press(browser, "Win")
    assert "did not come from barkonce's page" in shown(browser)

    page = api.get("/")
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    form = "order=ack&key=Down&back=//example.org&pass="
    right = re.search(r'name="pass" value="(\w+)"', page.text)[1]
    assert api.ask("POST", "/order", form).status == api.ask("POST", "/order", form + "0" * 64).status == 403
    assert api.ask("POST", "/order", form + right, {"Sec-Fetch-Site": "cross-site"}).status == 403
    assert api.ask("GET", "/order?" + form + right).status == 405
    assert box.rows("status")[0]["held"] is None
    assert api.ask("POST", "/order", form + right).headers["Location"].startswith("./")


def test_many_alerts_give_a_small_page_and_the_history_pages_through_them(box):
    api = Listening(box, "[defaults]\nnotify = []")
    api.post(*[alert(n=str(n), severity="info", annotations={"summary": f"kind {n % 25}."})
               for n in range(3000)])
    api.post(alert("Worst"))
    page = api.get("/").text
    assert len(page) < 150_000 and "3001 alerts are ON" in page and "40 of 3001" in page
    assert page.index("Worst is firing") < page.index("Down is firing")
    assert api.get("/?q=N%3D2999,").text.count("<article") == 1

    found, path = [], "history?q=KIND+7.&type=firing"
    while path:
        page = api.get("/" + path).text
        found += map(int, re.findall(r">Down/n=(\d+)", page))
        older = re.search(r'href="([^"]+)">Older', page)
        path = older and unescape(older[1])
    assert found == list(range(7, 3000, 25))[::-1]
    assert "No events" in api.get("/history?type=recovered").text
