#include "barkonce/runtime/courier.hpp"

#include <unistd.h>

#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr int most_renderings = 3;

struct Errand {
  Shipment shipment;
  std::function<void(Answer)> done;
  int renderings = 0;
  std::size_t awaited = 0;
  std::optional<Answer> best;
  std::optional<std::string> memory;
};

// Off the loop, since a pipe that nobody reads would block.
void print(Loop& loop, std::string text, const std::function<void(Exit)>& done) {
  const auto exit = std::make_shared<Exit>();
  loop.offload(
      [text = std::move(text), exit] {
        if (!write_all(STDOUT_FILENO, text))
          exit->launch_error = std::string("cannot write to standard output: ") + std::strerror(errno);
      },
      [exit, done] { done(*exit); });
}

void transmit(World& world, const std::shared_ptr<Errand>& errand);

void receive(World& world, const std::shared_ptr<Errand>& errand, const Response& response) {
  Notice& notice = errand->shipment.notice;
  Answer answer = errand->shipment.to.channel->classify(notice, response);
  if (answer.memory) errand->memory = notice.memory = *answer.memory;
  // One success is enough; failing that, the result with the most hope.
  if (!errand->best || answer.outcome.result < errand->best->outcome.result) errand->best = std::move(answer);
  if (--errand->awaited > 0) return;

  Answer best = *std::exchange(errand->best, std::nullopt);
  if (best.again && errand->renderings < most_renderings) {
    notice.hint = *best.again;
    return transmit(world, errand);
  }
  best.memory = errand->memory;
  best.outcome.error = quotable(best.outcome.error, 500);
  errand->done(std::move(best));
}

void transmit(World& world, const std::shared_ptr<Errand>& errand) {
  const Destination& to = errand->shipment.to;
  auto transmissions = to.channel->render(errand->shipment.notice);
  ++errand->renderings;
  errand->awaited = transmissions.size();
  if (transmissions.empty()) world.loop().post([errand] { errand->done({}); });
  const auto answered = [&world, errand](auto response) { receive(world, errand, std::move(response)); };
  for (Transmission& transmission : transmissions) {
    if (auto* request = std::get_if<Request>(&transmission)) {
      request->timeout = to.policy.timeout;
      world.fetch(std::move(*request), answered);
    } else if (auto* command = std::get_if<Command>(&transmission)) {
      command->timeout = to.policy.timeout;
      world.execute(std::move(*command), answered);
    } else {
      print(world.loop(), std::move(std::get<Print>(transmission).text), answered);
    }
  }
}

}  // namespace

void carry(World& world, Shipment shipment, std::function<void(Answer)> done) {
  transmit(world, std::make_shared<Errand>(Errand{.shipment = std::move(shipment), .done = std::move(done)}));
}

}  // namespace barkonce
