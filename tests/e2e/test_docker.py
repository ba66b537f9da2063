"""Docker, Swarm and Podman as they really behave, on a double."""

import resource
import time

import pytest

from doubles.docker import Container, Docker, Podman
from harness import eventually
from loglines import exported, journal_file

LOOPS = '[check.loops]\nkind = "crashloop"\ndocker = "d.sock"\nevery = "1h"\n'
LOG = "[check.hit]\nkind = 'log'\ndocker = 'd.sock'\nevery = '1h'\npatterns = ['boom (?P<instance>\\w+)']\n"
BROKE = "Error: HTTP 402 Payment Required"
WEB = [("firing", "loops/web")]


def events(box, **options):
    return [(event["type"], event["alert"]) for event in box.rows("history", **options)]


def crash(container, times, said=BROKE):
    for _ in range(times):
        container.say(said)
        container.die(1)
        if container.status == "restarting":
            container.start()


@pytest.fixture
def docker(box):
    box.configure(LOOPS)
    return box.keep(Docker(box.path / "d.sock"))


@pytest.fixture(params=[Docker, Podman])
def either(box, request):
    box.configure(LOOPS)
    return box.keep(request.param(box.path / "d.sock"))


@pytest.mark.parametrize("daemon", [False, True])
def test_a_restart_that_dockerd_also_logs_counts_once(box, docker, daemon):
    box.configure(LOOPS, 'journal = "journal"')
    (box.path / "journal").mkdir()
    path = box.path / "journal/system.journal"
    journal_file(path, exported(time.time(), MESSAGE="booted"))
    web = docker.run("web")
    box.start() if daemon else box.run("once")

    def logged(container_id):
        said = f'level=info msg="restarting container" container={container_id} exitCode=1'
        journal_file(path, exported(time.time(), _PID=9, SYSLOG_IDENTIFIER="dockerd", MESSAGE=said))

    for _ in range(2):
        logged(web.id)
        crash(web, 1)
    for _ in range(3):
        logged("f" * 64)  # Of another daemon.
    box.run("once")
    assert eventually(lambda: events(box)) == [("firing", "loops/" + "f" * 12)]
    logged(web.id)
    crash(web, 1)
    box.run("once")
    assert eventually(lambda: events(box)[1:]) == WEB


@pytest.mark.parametrize("code", [0, 1])
def test_jobs_are_no_loop(box, either, code):
    box.run("once")
    kept = either.run("kept", policy="on-failure")
    for _ in range(5):
        either.run("job", policy="no", rm=True).die(code)
        kept.die(0)
        kept.start()
    box.run("once")
    assert events(box) == []


def test_a_loop_is_told_though_its_container_is_gone(box, docker):
    box.run("once")
    web = docker.run("web")
    crash(web, 3)
    web.stop()
    web.remove()
    box.run("once")
    assert events(box) == WEB


@pytest.mark.parametrize("tries, probes", [(5, 0), (1, 0), (5, 100), (1, 100)])
def test_a_container_that_is_out_of_tries_is_not_ok_until_it_runs(box, either, tries, probes):
    web, other = either.run("web", policy=f"on-failure:{tries}"), either.run("other")
    box.run("once")
    crash(web, tries + 1)
    other.probe(probes)
    box.run("once")
    assert box.rows("history")[0]["cause"]["line"] == BROKE
    for step in (1200, 1500):
        either.step = step
        box.run("once", at=time.time() + step)
    [row] = box.rows("status")
    assert (row["state"], "Docker gave up" in row["summary"]) == ("firing", True)
    web.start()
    other.probe(probes)
    for step in (1600, 2400, 2700):
        either.step = step
        box.run("once", at=time.time() + step)
    assert box.states() == {"loops/web": "ok"}


def test_a_restart_that_cannot_start_is_told(box, docker):
    web = docker.run("web")
    web.die(1)
    box.run("once")
    web.fail_to_restart("error while creating mount source path: no space left on device")
    box.run("once")
    [event] = box.rows("history")
    assert (event["alert"], event["cause"]["class"]) == ("loops/web", "resource")


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("lost, kept", [(20, 0), (2, 1), (2, 0), (0, 2)])
def test_the_restart_count_makes_up_for_forgotten_events(box, docker, known, lost, kept):
    other = docker.run("other")
    web = docker.run("web") if known else None
    box.run("once")
    web = web or docker.run("web")
    crash(web, lost)
    other.probe(100)
    crash(web, kept)
    for _ in range(2):
        box.run("once")
        other.probe(100)
    assert events(box) == WEB * (lost + kept >= 3)
    if events(box):
        assert box.rows("history")[0]["cause"]["line"] == BROKE
        assert f"restarted {lost + kept} times" in box.rows("status")[0]["summary"]


def test_an_ordinary_day_has_no_gap(box, either):
    web, old = either.run("web"), either.run("deployed")
    box.run("once")
    for _ in range(4):
        web.restart_by_hand()
        either.run("job", policy="no", rm=True).die(1)
    old.stop()
    old.remove()
    either.run("deployed")
    web.probe(100)
    box.run("once")
    either.restart()
    box.run("once")
    assert events(box) == []


@pytest.mark.parametrize("why", ["is gone", "no restart count", "forgotten when"])
def test_what_the_count_cannot_make_up_for_is_a_gap(box, docker, why):
    web, other = docker.run("web"), docker.run("other")
    box.run("once")
    docker.step = 3600 * (why == "forgotten when")
    crash(web, 4)
    if why == "is gone":
        web.remove()
    if why == "no restart count":
        web.inspected = lambda: Container.inspected(web) | {"RestartCount": None}
    other.probe(100)
    box.run("once", at=time.time() + docker.step + 1)
    [event] = box.rows("history")
    assert (event["alert"], why in event["summary"]) == ("barkonce/gap:loops", True)


def test_the_first_message_has_the_cause_of_a_talkative_loop(box, docker):
    web = docker.run("web")
    box.run("once")
    for _ in range(8):
        for step in range(200):
            web.say(f"loading part {step}")
        crash(web, 1)
    box.run("once")
    assert box.rows("history")[0]["cause"]["line"] == BROKE


@pytest.mark.parametrize("probes", [0, 100])
def test_swarm_tasks_that_crash_are_one_loop_and_updates_are_none(box, docker, probes):
    tasks = {(service, slot): docker.run_task(service, slot) for service in ("web", "api") for slot in (1, 2)}
    box.run("once")
    for _ in range(4):
        for service, slot in tasks:
            tasks[service, slot].stop() if service == "api" else crash(tasks[service, slot], 1)
            tasks[service, slot] = docker.run_task(service, slot)
    tasks["api", 1].probe(probes)
    box.run("once")
    assert events(box) == WEB
    [event] = box.rows("history")
    assert event["cause"]["line"] == BROKE
    assert "restarted 8 times" in box.rows("status")[0]["summary"]


def test_swarm_tasks_that_a_reboot_ends_are_no_loop(box, docker):
    tasks = [docker.run_task("web", slot) for slot in range(1, 5)]
    box.run("once")
    for task in tasks:
        task.die(255)
    docker.restart()
    for slot in range(1, 5):
        docker.run_task("web", slot)
    box.run("once")
    assert events(box) == []


def test_swarm_replacing_unhealthy_tasks_is_a_loop(box, docker):
    box.start()
    for _ in range(4):
        task = docker.run_task("web")
        task.event("health_status: unhealthy")
        task.stop()
    [event] = eventually(lambda: box.rows("history"))
    assert (event["alert"], "health check" in event["cause"]["line"]) == ("loops/web", True)


def test_a_log_that_cannot_be_read_hides_nothing_else(box, either):
    box.configure("[defaults]\nunknown_after = '0s'", LOOPS, LOG)
    crash(either.run("web", driver="none"), 3)
    either.run("other").say("boom 1")
    box.run("once")
    assert box.states() == {"loops/web": "firing", "hit/1": "firing"}


def test_a_line_counts_once_in_any_zone(box, either):
    box.configure(LOG, "count = 2")
    web = either.run("web")
    web.say("boom 1")
    for _ in range(3):
        box.run("once")
    assert events(box) == []
    web.say("boom 1")
    box.run("once")
    assert box.rows("history")[0]["cause"]["line"] == "boom 1"


@pytest.mark.parametrize("driver, gaps", [("local", ["barkonce/gap:hit"]), ("journald", [])])
def test_output_that_is_rotated_away_unread_is_a_gap(box, docker, driver, gaps):
    box.configure(LOG)
    web = docker.run("web", driver=driver)
    web.say("read")
    box.run("once")
    web.say("boom lost")
    web.lines.clear()
    web.say("boom kept")
    box.run("once")
    assert sorted(box.states()) == [*gaps, "hit/kept"]


def test_past_500_containers_once_reads_all_and_the_daemon_says_what_it_leaves_out(box, docker):
    box.configure(LOG)
    containers = [docker.run(f"c{number}") for number in range(501)]
    containers[-1].say("boom last")
    box.run("once")
    assert events(box) == [("firing", "hit/last")]
    box.start()
    eventually(lambda: box.states().get("barkonce/gap:hit") == "firing")
    containers[0].say("boom first")
    eventually(lambda: box.states().get("hit/first") == "firing")


def test_a_list_that_is_too_long_is_a_gap_and_the_rest_works(box, docker):
    box.configure(LOOPS, "timeout = '100s'")  # A sanitizer makes the parsing that slow.
    web = docker.run("web")
    docker.run("big").labels = {"note": "x" * (17 << 20)}
    crash(web, 3)
    box.run("once")
    assert box.states() == {"loops/web": "firing", "barkonce/gap:loops": "firing"}


def test_without_descriptors_it_says_so_and_follows_the_rest_when_it_can(box, docker):
    box.configure(LOG, "unknown_after = '0s'")
    containers = [docker.run(f"c{number}") for number in range(100)]
    daemon = box.start()
    docker.__exit__()
    eventually(lambda: "cannot see" in daemon.log)
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (80, limits[1]))
    docker.__enter__()
    eventually(lambda: any("Too many open files" in row["summary"] for row in box.rows("status")))
    containers[0].say("boom first")
    containers[-1].say("boom last")
    eventually(lambda: "hit/first" in box.states())
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
    eventually(lambda: "hit/last" in box.states())


@pytest.mark.parametrize("step, with_docker", [(7200, True), (7200, False), (-7200, True), (-7200, False)])
def test_a_step_of_the_clock_loses_and_repeats_nothing(box, either, step, with_docker):
    """Without Docker's clock, every line is like one that was written just before the step."""
    box.configure(LOOPS, LOG, "count = 2")
    clock = box.write("clock", "+0")
    web, quiet = either.run("web"), either.run("quiet")
    daemon = box.start(env=box.faked_clock(FAKETIME_TIMESTAMP_FILE=str(clock), FAKETIME_NO_CACHE="1"))
    for word in ("single", "before", "before"):
        web.say(f"boom {word}")
    eventually(lambda: events(box))
    box.write("next", f"{step:+}").rename(clock)
    either.step = step * with_docker
    crash(web, 3)
    for _ in range(2):
        quiet.say("boom after")
    eventually(lambda: len(events(box)) >= 3)
    either.restart()
    for _ in range(2):
        web.say("boom last")
    eventually(lambda: "hit/last" in box.states())
    assert "clock jumped" in daemon.log
    told = {alert for kind, alert in events(box) if kind == "firing"}
    assert told == {"hit/before", "hit/after", "hit/last", "loops/web"}
    assert box.states()["loops/web"] == box.states()["hit/after"] == "firing"
    assert "restarted 3 times" in box.rows("status", "loops/web")[0]["summary"]
