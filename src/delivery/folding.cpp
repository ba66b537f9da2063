#include "barkonce/delivery/folding.hpp"

namespace barkonce {
namespace {

constexpr std::size_t largest_digest = 10'000;
constexpr std::size_t largest_batch = 4 << 20;  // Of text, so that another barkonce accepts it in one post.

std::size_t text_size(const Event& event) {
  const auto& [summary, headline, detail, command, cause, labels] = *event.finding;
  std::size_t size = event.alert.size() + summary.size() + headline.size() + detail.size() + command.size() +
                     (cause ? cause->line.size() : 0);
  for (const auto& [name, value] : labels) size += name.size() + value.size();
  return size;
}

}  // namespace

bool Folding::add(Size& size, const Event& event) const {
  ++size.events;
  if (batches_) size.text += text_size(event);
  return (batches_ || window_ > 0ms) && size.events < largest_digest && size.text < largest_batch;
}

}  // namespace barkonce
