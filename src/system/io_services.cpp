#include "barkonce/system/io_services.hpp"

#include <re2/re2.h>
#include <sys/resource.h>

#include <algorithm>

#include "barkonce/system/shortage.hpp"
#include "command_process.hpp"
#include "http_client.hpp"
#include "transfer.hpp"
#include "workers.hpp"

namespace barkonce {
namespace {

constexpr std::size_t descriptors_per_command = 6;
constexpr int max_attempts = 6;
constexpr Duration retry_delay = 200ms;

// The usual soft limit of 1024 is too few for thousands of checks at once. Returns the new share.
std::size_t raise_descriptor_limit() {
  constexpr rlim_t wanted = 65536;
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
    limit.rlim_cur = std::min(wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return descriptor_share();
}

// Returns the message if a command ran out of resources. It shares our process limit, so the fork that fails
// may be its shell's.
std::optional<std::string> shortage_in(const Exit& exit) {
  if (exit.out_of_resources) return exit.launch_error;
  if (exit.succeeded()) return std::nullopt;
  static const RE2 no_fork(
      R"((?m)^(.*: (?:Cannot fork|fork: (?:retry: )?Resource temporarily unavailable))$)");
  std::string line;
  return RE2::PartialMatch(exit.errors, no_fork, &line) ? std::optional(line) : std::nullopt;
}

}  // namespace

IoServices::IoServices()
    : requests_(raise_descriptor_limit()), commands_(descriptor_share() / descriptors_per_command) {}

IoServices::~IoServices() {
  for (const auto& child : children_) child->cancel();
}

void IoServices::start_http() try {
  if (http_) return;
  load_curl();
  http_ = std::make_unique<HttpClient>();
} catch (const std::system_error& error) {
  note_shortage("cannot start the thread for HTTP: " + error.code().message());
}

void IoServices::fetch(Request request, std::function<void(Reply)> done) {
  auto deliver = loop_.thread_safe(std::move(done));
  try {
    start_http();
  } catch (const std::runtime_error& error) {
    return deliver({.error = error.what(), .fault = Reply::Fault::ours});
  }
  if (http_ && request.mail_to.empty()) return http_->submit(std::move(request), std::move(deliver));
  // libcurl blocks while it waits for a mail server's final reply, which would stall every other transfer.
  loop_.offload(
      [deliver, request = std::move(request)] {
        const sigset_t before = block_all_signals();  // If no thread could be started, this is the loop's.
        Transfer transfer(request);
        deliver(transfer.finish(curl_easy_perform(transfer.handle())));
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
      },
      [] {});
}

void IoServices::probe(Request request, std::function<void(Reply)> done) {
  const auto answered = [this, done = std::move(done)](Reply reply) {
    requests_.release(steady_time());
    done(std::move(reply));
  };
  requests_.run(
      [this, request = std::move(request), answered]() mutable { fetch(std::move(request), answered); },
      steady_time());
}

void IoServices::probe(Command command, std::function<void(Exit)> done, int attempt) {
  const auto ended = [this, command, done = std::move(done), attempt](Duration began, Exit exit) {
    const auto shortage = shortage_in(exit);
    if (shortage) {
      note_shortage(*shortage);
      commands_.halve(began, steady_time());
      exit.launch_error = *shortage;
    }
    commands_.release(steady_time());
    if (!shortage || attempt == max_attempts) return done(std::move(exit));
    const auto timer = retry_timers_.emplace(retry_timers_.end());
    *timer = loop_.after(retry_delay * attempt, [this, timer, command, done, attempt] {
      retry_timers_.erase(timer);
      probe(command, done, attempt + 1);
    });
  };
  commands_.run([this, command = std::move(command),
                 ended] { execute(command, std::bind_front(ended, steady_time())); },
                steady_time());
}

Duration IoServices::last_throttled() const {
  return std::max(requests_.last_throttled(steady_time()), commands_.last_throttled(steady_time()));
}

// Each command gets a thread, because even starting one can hang on a dead mount.
void IoServices::execute(Command command, std::function<void(Exit)> done) {
  const auto child = *children_.insert(std::make_shared<CommandProcess>(std::move(command))).first;
  const auto deliver = loop_.thread_safe<Exit>([this, child, done = std::move(done)](Exit exit) {
    children_.erase(child);
    done(std::move(exit));
  });
  loop_.offload(
      [child, deliver] {
        deliver(child->run());
        child->reap();
      },
      [] {});
}

}  // namespace barkonce
