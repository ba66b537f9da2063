#include "barkonce/runtime/daemon.hpp"

#include <malloc.h>

#include "chat_poller.hpp"
#include "configuration_watch.hpp"
#include "control_socket.hpp"
#include "deadman.hpp"
#include "local_users.hpp"

namespace barkonce {
namespace {

constexpr Duration between_renewals = 5s;
constexpr Duration between_saves = 10s;
constexpr int saves_per_cleanup = 6;

}  // namespace

struct Daemon::Parts {
  Parts(IoServices& io, Settings settings, std::span<Lock> held, Task reload)
      : runtime(io, std::move(settings), {.stays = true, .runs_checks = true}),
        locks(held),
        watch(runtime, std::move(reload)) {}

  void follow_settings() {
    ChatPoller::configure(pollers, runtime);
    deadman = runtime.settings().deadman ? keep_pinging_deadman(runtime) : nullptr;
  }

  // Whoever deletes the database may delete its lock and socket too. A command would then become a second
  // owner.
  void keep_renewing() {
    renewal = runtime.loop().after(between_renewals, [this] {
      if (runtime.stopping()) return;
      for (Lock& lock : locks) lock.renew();
      control.renew();
      local_users.renew();
      runtime.recorder().check_store();
      runtime.changed();
      keep_renewing();
    });
  }

  void keep_saving(int round) {
    runtime.recorder().write_checkpoints();
    round == 0 ? runtime.clean_up() : runtime.changed();
    malloc_trim(0);  // Returns the memory that a start or a storm has freed.
    const Duration wait = std::clamp<Duration>(runtime.settings().rules.retention / 10, 100ms, between_saves);
    saving = runtime.loop().after(wait, [this, round] { keep_saving((round + 1) % saves_per_cleanup); });
  }

  Runtime runtime;
  std::span<Lock> locks;
  ControlSocket control{runtime};
  LocalUsers local_users{runtime};
  ConfigurationWatch watch;
  std::vector<std::shared_ptr<ChatPoller>> pollers;
  Loop::Handle deadman;
  Loop::Handle renewal;
  Loop::Handle saving;
};

Daemon::Daemon(IoServices& io, Settings settings, std::span<Lock> locks, Task reload)
    : parts_(std::make_unique<Parts>(io, std::move(settings), locks, std::move(reload))) {
  parts_->follow_settings();
  parts_->keep_renewing();
  parts_->keep_saving(0);
}

Daemon::~Daemon() = default;

RuntimeApi& Daemon::api() { return parts_->runtime; }

void Daemon::run_checks(Task done) { parts_->runtime.scheduler().run_all(std::move(done)); }

void Daemon::apply(const Settings& settings) {
  parts_->runtime.reload(settings);
  parts_->follow_settings();
  parts_->local_users.renew();
}

void Daemon::files_read(const Settings& saved) { parts_->watch.files_read(saved); }

void Daemon::stop(std::function<void(bool)> done) {
  parts_->pollers.clear();
  parts_->deadman.reset();
  parts_->runtime.stop(std::move(done));
}

}  // namespace barkonce
