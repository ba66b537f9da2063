#pragma once

#include "barkonce/runtime/api.hpp"

namespace barkonce::web {

// All that [listen] opens: the Alertmanager API, pings, metrics and the web page.
class Listener {
 public:
  explicit Listener(RuntimeApi& runtime);  // Listens as its settings say, or alerts and keeps trying.
  ~Listener();

  // Throws if it cannot listen with these settings, and then keeps the previous ones.
  void configure(const std::optional<Listen>& listen);

 private:
  struct Impl;
  void listen_or_retry();
  void apply(const std::optional<Listen>& listen);

  std::unique_ptr<Impl> impl_;
};

// Throws if the certificate and the key cannot be used together.
void verify_tls(const Listen& listen);

}  // namespace barkonce::web
