#include "barkonce/model/labels.hpp"

#include <cstring>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr char label_end = '\xFF';

std::string_view text_at(const char* position) {
  return {position, static_cast<const char*>(rawmemchr(position, label_end))};
}

}  // namespace

Label Labels::Iterator::dereference() const {
  const std::string_view name = text_at(position_);
  return {name, text_at(name.end() + 1)};
}

void Labels::add(std::string_view name, std::string_view value) {
  if (name.find(label_end) != std::string_view::npos || value.find(label_end) != std::string_view::npos)
    return add(valid_utf8(name), valid_utf8(value));
  Iterator place = begin();
  while (place != end() && place->first < name) ++place;
  if (place != end() && place->first == name) return;
  text_.insert(place.position_ - text_.data(),
               std::string(name) + label_end + std::string(value) + label_end);
}

std::string_view Labels::get(std::string_view name) const {
  for (const auto& [each, value] : *this) {
    if (each == name) return value;
  }
  return {};
}

}  // namespace barkonce
