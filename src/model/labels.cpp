#include "barkonce/model/labels.hpp"

#include <cstdint>
#include <cstring>

namespace barkonce {
namespace {

struct LabelLengths {
  std::uint32_t name;
  std::uint32_t value;
};

}  // namespace

Label Labels::Iterator::dereference() const {
  LabelLengths lengths{};
  std::memcpy(&lengths, position_, sizeof lengths);
  const std::string_view name(position_ + sizeof lengths, lengths.name);
  return {name, {name.end(), lengths.value}};
}

void Labels::add(std::string_view name, std::string_view value) {
  Iterator place = begin();
  while (place != end() && place->first < name) ++place;
  if (place != end() && place->first == name) return;

  const LabelLengths lengths{static_cast<std::uint32_t>(name.size()),
                             static_cast<std::uint32_t>(value.size())};
  std::string label(reinterpret_cast<const char*>(&lengths), sizeof lengths);
  text_.insert(place.position_ - text_.data(), label.append(name).append(value));
}

std::string_view Labels::get(std::string_view name) const {
  for (const auto& [each, value] : *this) {
    if (each == name) return value;
  }
  return {};
}

}  // namespace barkonce
