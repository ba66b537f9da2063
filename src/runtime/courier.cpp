#include "barkonce/runtime/courier.hpp"

#include <unistd.h>

#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr int most_renderings = 3;
// After one member of a cluster has taken a message, one that hangs must not hold up the next.
constexpr Duration time_for_stragglers = 500ms;

struct Errand {
  Shipment shipment;
  std::function<void(Answer)> done;
  int renderings = 0;
  std::size_t awaited = 0;
  std::optional<Answer> best;
  std::optional<std::string> memory;
  Loop::Handle stragglers;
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

void conclude(Errand& errand) {
  errand.stragglers.reset();
  errand.best->memory = errand.memory;
  errand.best->outcome.error = quotable(errand.best->outcome.error, 500);
  std::exchange(errand.done, nullptr)(*errand.best);
}

void receive(World& world, const std::shared_ptr<Errand>& errand, const Response& response) {
  if (!errand->done) return;
  Notice& notice = errand->shipment.notice;
  Answer answer = errand->shipment.to.channel->classify(notice, response);
  if (answer.memory) errand->memory = notice.memory = *answer.memory;
  // One success is enough; failing that, the result with the most hope.
  if (!errand->best || answer.outcome.result < errand->best->outcome.result) errand->best = std::move(answer);
  if (--errand->awaited > 0) {
    if (errand->best->outcome.result == Result::delivered && !errand->stragglers) {
      errand->stragglers =
          world.loop().after(time_for_stragglers, [self = errand.get()] { conclude(*self); });
    }
  } else if (errand->best->again && errand->renderings < most_renderings) {
    notice.hint = *std::exchange(errand->best, std::nullopt)->again;
    transmit(world, errand);
  } else {
    conclude(*errand);
  }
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
