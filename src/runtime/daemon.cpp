#include "barkonce/runtime/daemon.hpp"

#include <malloc.h>

#include "chat_poller.hpp"
#include "configuration_watch.hpp"
#include "control_socket.hpp"
#include "deadman.hpp"
#include "local_users.hpp"

namespace barkonce {
namespace {

constexpr Duration renewal_interval = 5s;
constexpr Duration save_interval = 10s;
constexpr int saves_per_cleanup = 6;

}  // namespace

struct Daemon::Impl {
  Impl(IoServices& io, Settings settings, std::span<Lock> taken, Task reload)
      : runtime(io, std::move(settings), {.stays = true, .runs_checks = true}),
        locks(taken),
        watch(runtime, std::move(reload)) {}

  void apply_settings() {
    ChatPoller::configure(pollers, runtime);
    deadman = runtime.settings().deadman ? keep_pinging_deadman(runtime) : nullptr;
  }

  // Recreates the locks and sockets if they were deleted, since a command would then become a second owner.
  void schedule_renewal() {
    renewal_timer = runtime.loop().after(renewal_interval, [this] {
      if (runtime.stopping()) return;
      for (Lock& lock : locks) lock.renew();
      control.renew();
      local_users.renew();
      runtime.recorder().check_store();
      runtime.changed();
      schedule_renewal();
    });
  }

  void save_periodically(int round) {
    runtime.recorder().write_checkpoints();
    round == 0 ? runtime.clean_up() : runtime.changed();
    malloc_trim(0);  // Returns the memory that a start or a storm has freed.
    const Duration wait = std::clamp<Duration>(runtime.settings().rules.retention / 10, 100ms, save_interval);
    save_timer =
        runtime.loop().after(wait, [this, round] { save_periodically((round + 1) % saves_per_cleanup); });
  }

  Runtime runtime;
  std::span<Lock> locks;
  ControlSocket control{runtime};
  LocalUsers local_users{runtime};
  ConfigurationWatch watch;
  std::vector<std::shared_ptr<ChatPoller>> pollers;
  Loop::Handle deadman;
  Loop::Handle renewal_timer;
  Loop::Handle save_timer;
};

Daemon::Daemon(IoServices& io, Settings settings, std::span<Lock> locks, Task reload)
    : impl_(std::make_unique<Impl>(io, std::move(settings), locks, std::move(reload))) {
  impl_->apply_settings();
  impl_->schedule_renewal();
  impl_->save_periodically(0);
}

Daemon::~Daemon() = default;

RuntimeApi& Daemon::api() { return impl_->runtime; }

void Daemon::run_checks(Task done) { impl_->runtime.scheduler().run_all(std::move(done)); }

void Daemon::apply(const Settings& settings) {
  impl_->runtime.reload(settings);
  impl_->apply_settings();
  impl_->local_users.renew();
}

void Daemon::files_read(const Settings& saved) { impl_->watch.files_read(saved); }

void Daemon::stop(std::function<void(bool)> done) {
  impl_->pollers.clear();
  impl_->deadman.reset();
  impl_->runtime.stop(std::move(done));
}

}  // namespace barkonce
