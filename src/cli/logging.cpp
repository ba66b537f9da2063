#include "logging.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"

namespace barkonce::cli {
namespace {

class Formatter final : public spdlog::formatter {
 public:
  explicit Formatter(bool json) : json_(json) {}

  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& out) override {
    const std::string time = rfc3339(std::chrono::floor<Duration>(message.time));
    const std::string level = fmt::to_string(spdlog::level::to_string_view(message.level));
    const std::string text = sanitized({message.payload.data(), message.payload.size()}, 4000);
    const std::string line = json_ ? dump({{"time", time}, {"level", level}, {"message", text}})
                                   : fmt::format("{} {}: {}", time, level, text);
    out.append(line + '\n');
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<Formatter>(json_); }

 private:
  bool json_;
};

}  // namespace

void start_logging(bool json, const std::string& level) {
  static const auto logger = [] {
    auto made =
        std::make_shared<spdlog::logger>("barkonce", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    spdlog::set_default_logger(made);
    return made;
  }();
  logger->set_formatter(std::make_unique<Formatter>(json));
  logger->set_level(spdlog::level::from_str(level));
}

}  // namespace barkonce::cli
