#include "barkonce/config/endpoint.hpp"
#include "kinds.hpp"

namespace barkonce {
namespace {

class HttpCheck final : public Check {
 public:
  explicit HttpCheck(const config::Section& section) : request_(config::read_route(section)) {
    request_.url = config::read_url(section, "url").text();
    request_.method = config::read_method(section, "GET");
    request_.headers = config::read_headers(section);
  }

  void run(World& world, const Run& run, Done done) override {
    request_.timeout = run.timeout;
    world.fetch(request_, [done = std::move(done)](const Reply& reply) {
      const bool ok = reply.error.empty() && reply.status / 100 == 2;
      const auto summary = reply.error.empty() ? "HTTP " + std::to_string(reply.status) : reply.error;
      done({.observations = {
                {.verdict = ok ? Verdict::ok : Verdict::failing, .finding = {.summary = summary}}}});
    });
  }

 private:
  Request request_;
};

}  // namespace

checks::Made checks::http(const config::Section& section) { return std::make_shared<HttpCheck>(section); }

}  // namespace barkonce
