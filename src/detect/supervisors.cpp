#include "supervisors.hpp"

namespace barkonce::detect {
namespace {
namespace table {

using enum EventKind;

// Before version 220 the colon is sometimes missing.
#define UNIT R"((?P<name>\S+\.service):? )"

constexpr MessagePattern systemd[] = {
    // A client, often another unit, only shortens the wait for a restart that was due anyway.
    {restarted, UNIT "Scheduled restart job(,|\\.|$| immediately)"},
    {restart_due, UNIT
     R"((Service )?(hold-?off time over|RestartSec=.* expired|has no hold-?off time.*), scheduling restart)"},
    {exited,
     UNIT R"([Mm]ain process exited, code=(exited,? status=(?P<code>\d+)|\w+,? status=(?P<signal>\d+)))"},
    {ended,
     UNIT R"([Cc]ontrol process exited, code=(exited,? status=(?P<code>\d+)|\w+,? status=(?P<signal>\d+)))"},
    {gave_up, UNIT R"(([Ss]tart request repeated too quickly|Failed with result 'start-limit(-hit)?'))"},
    {gave_up, R"([Ss]tart request repeated too quickly for (?P<name>\S+\.service))"},
    {ended, UNIT "Failed with result 'oom-kill'", true},
    {ended, UNIT "Failed with result '"},
    {ended, UNIT R"((Deactivated successfully|Succeeded)(?P<code>))"},
    {note,
     UNIT "(A process of this unit has been killed|The kernel OOM killer killed|systemd-oomd "
          "killed|[Ww]atchdog timeout|"
          "([Ss]tart(-pre|-post)? )?operation timed out|Changing to the requested working directory|Unable "
          "to locate exec|"
          "Failed (at step|to (locate exec|execute|load environment|run '|spawn|determine (user|group)|set "
          "up [ms])))",
     true},
    {note, "Failed (at step [A-Z_]+ spawning|to load environment files)", true},
    {started, R"(Start(ed|ing) (?P<name>\S+\.service)(\.| |$))"},
    {stopped, R"(Stopp(ed|ing) (?P<name>\S+\.service)(\.| |$))"},
    {started, R"(Start(ed|ing) (?P<label>.*[^.]))"},
    {stopped, R"(Stopp(ed|ing) (?P<label>.*[^.]))"},
    {note, R"(Failed to start (?P<label>.*[^.]))"},
};

#undef UNIT
#define LEVEL "(?:INFO|WARN|CRIT) "

constexpr MessagePattern supervisord[] = {
    {started, LEVEL R"(spawned: '(?P<name>[^']+)' with pid)"},
    {exited,
     LEVEL R"(exited: (?P<name>.+?) \((exit status (?P<code>\d+)|terminated by (signal )?(?P<signal>\w+)))"},
    {stopped, LEVEL R"(stopped: (?P<name>.+?) \()"},
    {stopped, LEVEL R"(waiting for (?P<name>\S+) to (stop|die))"},
    {gave_up, LEVEL R"(gave up: (?P<name>.+?) entered FATAL state)"},
    {note, LEVEL "spawnerr: ", true},
    {booted, LEVEL "supervisord started with pid"},
};

#undef LEVEL
#define PM2 R"((?:PM2 (?:log|error): )?)"

constexpr MessagePattern pm2[] = {
    {started, PM2 R"(App \[(?P<name>.+):(?P<id>\d+)\] starting in -)"},
    {started, PM2 R"(Starting execution sequence in -\w+ mode- for app name:(?P<name>.+) id:(?P<id>\d+))"},
    // PM2 logs SIGINT when there was no signal.
    {exited, PM2
     R"(App \[(?P<name>.+):(?P<id>\d+)\] exited with code \[(?P<code>\d*)\w*\] via signal \[(SIGINT|(?P<signal>\w+)))"},
    {exited, PM2
     R"(App \[(?P<name>.+)\] with id \[(?P<id>\d+)\] and pid \[\d+\], exited with code \[(?P<code>\d*)\w*\])"
     R"(( via signal \[(SIGINT|(?P<signal>\w+)))?)"},
    {stopped, PM2 R"(Stopping app:(?P<name>.+) id:(?P<id>\d+))"},
    {stopped, PM2 R"(\[PM2\] Deregistering a cron job on: (?P<id>\d+))"},
    {stopped, PM2 R"(Process (?P<id>\d+) in a stopped status, starting it)"},
    {respawned, PM2 R"(\[PM2\]\[WORKER\] Process (?P<id>\d+) restarted because it exceeds)", true},
    {gave_up, PM2 R"(Script .* had too many unstable restarts)"},
    {booted, PM2 "(--- New PM2 Daemon started|Launching in no daemon mode)"},
};

#undef PM2

constexpr MessagePattern runit[] = {
    {respawned, R"(runsv (\S*/)?(?P<name>\S+): fatal: unable to start (log/)?\./run)", true},
    {started, R"(invoke-run: starting (?P<name>[^\s.]\S*?)(\.\.\.)?$)"},
    {exited, R"(invoke-run: (?P<name>\S+) ?: run exit code is (?P<code>\d+))"},
    {exited, R"(invoke-run: ERROR (?P<code>\d+) in (?P<name>\S+): )"},
    {exited, R"(invoke-run: ERROR -1 in (?P<name>\S+): )"},
};

constexpr MessagePattern s6[] = {
    {respawned, R"(s6-supervise (\S*/)?(?P<name>\S+): warning: unable to spawn \./run)", true},
    {note, R"(s6-supervise (\S*/)?(?P<name>\S+) \(child\): fatal: unable to exec \S*run)", true},
};

// system.log names a job by its label alone, and never logs a start. launchd.log and `log show` put
// a domain before it.
#define OLD R"(\((?P<name>[^\s/\[)]+)(\[(?P<id>\d+)\])?\)(:| <\w+>:) )"
#define NEW R"((?:.*launchd\S* )?[(\[]\S*/(?P<name>[^\s/\[):]+)( \[(?P<id>\d+)\])?(\):|\) <\w+>:|:\]) )"

constexpr MessagePattern launchd[] = {
    {exited, OLD R"((Service exited with abnormal code|Exited with (exit )?code): (?P<code>\d+))"},
    {stopped, OLD R"(Service exited due to .*(SIGTERM|Terminated|sent by (launchd|killall)))"},
    {exited, OLD
     R"((Service exited due to signal|Job appears to have crashed|Exited abnormally|Exited): .*: (?P<signal>\d+))"},
    {exited, OLD R"(Service exited due to (?P<signal>SIG\w+))"},
    {restarted, OLD R"((Service only ran for .* Pushing respawn out|Throttling respawn))"},
    {kept_alive, OLD "This service is defined to be constantly running"},
    {note, OLD R"((Service could not initialize|Could not find and/or execute program|posix_spawn))", true},
    {exited, NEW R"((Service )?exited (due to exit\(|with abnormal code: )(?P<code>\d+))"},
    {stopped, NEW
     R"((exited due to SIG(TERM|KILL) \| sent by launchd|signaled service: Terminated|bootout initiated|removing service))"},
    {exited, NEW R"(exited with exit reason .*JETSAM.*per-process-limit)", true},
    {exited, NEW R"((Service )?exited due to (?P<signal>SIG\w+))"},
    {ended, NEW R"(exited (with exit reason|due to ))"},
    {started, NEW "launching: (inefficient|semaphore|[Kk]eep ?[Aa]live|crash|throttle|respawn)"},
    {launched, NEW "launching: "},
    {note, NEW R"((Service could not initialize|Could not find and/or execute program|Missing executable))",
     true},
};

#undef OLD
#undef NEW

constexpr MessagePattern dockerd[] = {
    {launched, R"(.*msg="[Rr]estarting container" .*container=(?P<id>[0-9a-f]{12}).* manualRestart=true)"},
    {respawned,
     R"(.*msg="[Rr]estarting container" .*container=(?P<id>[0-9a-f]{12})(.* exitCode=(?P<code>\d+))?)"},
    {respawned,
     R"(\{"container":"(?P<id>[0-9a-f]{12}).*"exitCode":(?P<code>\d+).*"manualRestart":false.*"msg":"[Rr]estarting container")"},
};

// These match the lines that the Docker source in logs/ writes for the events of Docker's API.
#define CONTAINER R"(container (?P<name>\S+) \((?P<id>\w+)\) )"
#define TASK R"(task (?P<worker>\S+) of (?P<name>\S+) \((?P<id>\w+)\) )"
#define DIED R"(died( with exit code (?P<code>\d+))?)"

constexpr MessagePattern docker_events[] = {
    {listed, CONTAINER "is listed"},
    {started, CONTAINER "started"},
    {launched, CONTAINER "was started on request"},
    {note, CONTAINER "(ran out of memory|could not be started)", true},
    {exited, CONTAINER DIED},
    {respawned, CONTAINER R"(was restarted (?P<times>\d+) times in (?P<seconds>\d+) s, after it )" DIED},
    {stopped, CONTAINER "(was asked to stop|is not to be restarted|was removed)"},
    {gave_up, CONTAINER "was given up on"},
};

constexpr MessagePattern swarm_events[] = {
    {started, TASK "started"},
    {note, TASK "(ran out of memory|failed its health check)", true},
    {exited, TASK DIED},
    {stopped, TASK "was asked to stop"},
};

#undef CONTAINER
#undef TASK
#undef DIED
#define KLOG R"((?:.*\.go:\d+\] |\{.*\.go:\d+"))"

constexpr MessagePattern kubelet[] = {
    {backing_off,
     KLOG R"(.*?CrashLoopBackOff: \\*"[Bb]ack-off \S+ restarting failed container=(?P<name>\S+) )"
          R"(pod=(?P<pod>[^_\s]+)_(?P<space>[^(\s]+)\((?P<id>[\w-]+)\))"},
    {exited, KLOG R"(.*container finished" podID="?(?P<id>[\w-]+).* exitCode=(?P<code>\d+))"},
    {note,
     KLOG
     R"("Probe failed" probeType="(?:Liveness|Startup). pod="(?P<space>[^/]+)/(?P<pod>[^"]+). .*containerName="(?P<name>[^"]+))",
     true},
};

#undef KLOG
#define MASTER \
  R"((?:nginx: )?\[(?:alert|notice)\] \d+#\d+: (?:worker|cache manager) process (?P<id>\d+) exited )"

constexpr MessagePattern nginx[] = {
    {respawned, MASTER R"((on signal (?P<signal>\d+)|with code (?P<code>[1-9]\d*)))"},
    {gave_up, MASTER R"(with fatal code (?P<code>\d+) and cannot be respawned)"},
    {launched, R"(\[notice\] \d+#\d+: start worker processes)"},
};

#undef MASTER
#define MASTER R"((?:\[\d+\] )?\[?[A-Z]+\]?:? )"

constexpr MessagePattern gunicorn[] = {
    {started, MASTER "Booting worker with pid"},
    {exited, MASTER R"(WORKER TIMEOUT \(pid:(?P<id>\d+))", true},
    {exited, R"(\[(?P<id>\d+)\] \[ERROR\] Exception in worker process)"},
    {note, MASTER
     R"(Worker (\(pid:\d+\) was sent SIG(TERM|INT|QUIT|HUP)|with pid \d+ was terminated due to signal (1|2|3|15)\b))"},
    {exited, MASTER R"(Worker \(pid:(?P<id>\d+)\) was sent (?P<signal>SIG\w+))", true},
    {exited, MASTER R"(Worker \(pid:(?P<id>\d+)\) (exited with|was sent) code (?P<code>[1-9]\d*))"},
    {exited, MASTER R"(Worker with pid (?P<id>\d+) was terminated due to signal (?P<signal>\d+))"},
    {booted, MASTER R"((Starting gunicorn|Handling signal: (hup|term|int|quit)|Shutting down: Master))"},
};

#undef MASTER
#define POOL R"(\[?WARNING\]?:? (?:pid \d+, \w+\(\), line \d+: )?\[pool [^\]]+\] child (?P<id>\d+))"

constexpr MessagePattern php_fpm[] = {
    {respawned, POOL R"( exited (on signal (?P<signal>\d+)|with code (?P<code>[1-9]\d*)))"},
    {note, POOL ", script .* execution timed out", true},
};

#undef POOL

constexpr Supervisor all[] = {
    {.name = "systemd",
     .messages = systemd,
     .output = OutputStyle::by_identifier,
     .identifier = R"(systemd|(.*/)?init\.scope)",
     .logs_stops = true,
     .inspect_command = "journalctl{user} -u {name} -n 50",
     .start_command = "systemctl{user} start {name}"},
    {.name = "supervisord",
     .messages = supervisord,
     .output = OutputStyle::shared,
     .own_prefix =
         R"((INFO|WARN|CRIT) (spawn|exited:|success:|stopped:|waiting for|gave up:|reaped|killing|received SIG)|DEBG )",
     .after_success = 8s,
     .after_failure = 2min,
     .default_output = "{name}-stderr---*.log",
     .inspect_command = "supervisorctl tail {name} stderr",
     .start_command = "supervisorctl start {name}"},
    {.name = "PM2",
     .messages = pm2,
     .output = OutputStyle::shared,
     .own_prefix = R"(PM2 (log|error): |App \[)",
     .after_success = 40s,
     .after_failure = 15min,
     .default_output = "logs/{pm2_name}-error{,-[0-9]*,__*}.log",
     .inspect_command = "pm2 logs {name} --lines 50",
     .start_command = "pm2 start {name}"},
    {.name = "runit",
     .messages = runit,
     .output = OutputStyle::shared,
     .own_prefix = "invoke-run: |runsv ",
     .after_success = 5s,
     .after_failure = 2min,
     .inspect_command = "sv status {name}",
     .start_command = "sv start {name}"},
    {.name = "s6",
     .messages = s6,
     .output = OutputStyle::shared,
     .own_prefix = "s6-supervise ",
     .inspect_command = "tail -n 50 {log}"},
    {.name = "launchd",
     .messages = launchd,
     .output = OutputStyle::by_id,
     .identifier = ".*launchd.*",
     .after_success = 15min,
     .after_failure = 15min,
     .inspect_command = "launchctl list {name}",
     .start_command = "launchctl start {name}"},
    {.name = "dockerd",
     .messages = dockerd,
     .output = OutputStyle::by_id,
     .identifier = ".*docker.*|balena.*",
     .inspect_command = "docker logs --tail 50 {name}",
     .start_command = "docker start {name}"},
    {.name = "Docker",
     .messages = docker_events,
     .output = OutputStyle::by_id,
     .identifier = "docker events",
     .after_success = 75s,
     .after_failure = 75s,
     .inspect_command = "docker logs --tail 50 {name}",
     .start_command = "docker start {name}"},
    {.name = "Swarm",
     .messages = swarm_events,
     .output = OutputStyle::by_id,
     .identifier = "docker events",
     .after_success = 20s,
     .after_failure = 5min,
     .inspect_command = "docker service logs --tail 50 {name}",
     .start_command = "docker service update --force {name}"},
    {.name = "kubelet",
     .messages = kubelet,
     .output = OutputStyle::by_id,
     .inspect_command = "kubectl logs -n {space} {pod} -c {name} --previous"},
    {.name = "nginx",
     .messages = nginx,
     .output = OutputStyle::by_worker,
     .service = "nginx",
     .inspect_command = "tail -n 50 {log}"},
    {.name = "gunicorn",
     .messages = gunicorn,
     .output = OutputStyle::by_worker,
     .service = "gunicorn",
     .after_success = 1min,
     .after_failure = 1min,
     .ramp_up = 1001ms,
     .inspect_command = "tail -n 50 {log}"},
    {.name = "php-fpm",
     .messages = php_fpm,
     .output = OutputStyle::by_worker,
     .service = "php-fpm",
     .inspect_command = "tail -n 50 {log}"},
};

}  // namespace table
}  // namespace

std::span<const Supervisor> supervisors() { return table::all; }

const Supervisor& unseen_supervisor() {
  static constexpr Supervisor unseen{
      .name = "its supervisor", .output = OutputStyle::shared, .inspect_command = "tail -n 50 {log}"};
  return unseen;
}

}  // namespace barkonce::detect
