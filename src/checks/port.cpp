// The `tcp` and `tls` checks: both connect, send nothing of their own, and hang up.
#include <fmt/format.h>

#include "barkonce/model/url.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

class PortCheck final : public Probe {
 public:
  PortCheck(const config::Section& section, bool tls)
      : request_{.method = "GET", .proxy = "", .connect_only = true}, tls_(tls) {
    read_address(section);
    if (!tls) return;
    request_.ca_file = section.path("ca_file").value_or("");
    expiry_ = {Threshold::Side::below, read_seconds(section, "warning"), read_seconds(section, "critical")};
    if (!expiry_.is_set()) expiry_ = {Threshold::Side::below, 14 * 24h / 1s, 3 * 24h / 1s};
    check_order(section, "warning", expiry_);
  }

  bool has_time_limit() const override { return true; }

  void probe(IoServices& io, const Run& run, Done done) override {
    request_.timeout = run.timeout;
    io.probe(request_, [this, alive = shared_from_this(), now = run.now,
                        done = std::move(done)](const Reply& reply) { done(evaluate(reply, now)); });
  }

 private:
  void read_address(const config::Section& section) {
    section.require("address");
    const auto written = section.expanded("address");
    if (!written) return;
    const auto url = parse_url((tls_ ? "https://" : "http://") + *written);
    const auto colon = written->rfind(':');
    const bool has_port = colon != std::string::npos && isdigit(written->back()) != 0;
    if (!url || url->host != *written || !(has_port || tls_)) {
      return section.error("address",
                           R"(must be a host and a port, like "db.example.org:5432" or "[::1]:22")");
    }
    address_ = url->host;
    request_.url = url->text();
  }

  CheckResult evaluate(const Reply& reply, Time now) const {
    if (!reply.error.empty()) return connection_failure(reply, address_);
    if (!tls_) return result_of(Level::ok, {address_ + " accepts connections"});
    if (!reply.certificate_expiry)
      return {.blind = "cannot read the dates of the certificate of " + address_};
    // The remaining time only falls, so this level needs no hysteresis.
    const Duration left = *reply.certificate_expiry - now;
    return result_of(expiry_.level(left / 1.0s, Level::ok),
                     {.summary = fmt::format("The certificate of {} expires in {}, at {}", address_,
                                             human_duration(left), local_time(*reply.certificate_expiry)),
                      .headline = fmt::format("The certificate of {} is about to expire", address_)});
  }

  Request request_;
  bool tls_;
  std::string address_;
  Threshold expiry_;
};

}  // namespace

checks::CheckPtr checks::tcp(const config::Section& section) {
  return std::make_shared<PortCheck>(section, false);
}
checks::CheckPtr checks::tls(const config::Section& section) {
  return std::make_shared<PortCheck>(section, true);
}

}  // namespace barkonce
