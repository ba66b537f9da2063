#include "children.hpp"

#include <csignal>

#include "child.hpp"

namespace barkonce {

Children::Children(Loop& loop) : loop_(loop) {
  // If our parent left this signal ignored, the kernel would throw exit statuses away.
  struct sigaction inherited {};
  sigaction(SIGCHLD, nullptr, &inherited);
  if (inherited.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
}

Children::~Children() {
  for (const auto& [child, done] : *running_) child->abandon();
}

void Children::execute(Command command, std::function<void(Exit)> done) {
  auto child = std::make_shared<Child>(std::move(command));
  running_->emplace(child, std::move(done));
  loop_.offload(
      [child, post = loop_.poster(), running = std::weak_ptr(running_)] {
        post([child, running, exit = child->run()]() mutable {
          if (const auto callbacks = running.lock()) callbacks->extract(child).mapped()(std::move(exit));
        });
        child->reap();
      },
      [] {});
}

}  // namespace barkonce
