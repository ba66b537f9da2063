#include "barkonce/model/observation.hpp"

#include <algorithm>

namespace barkonce {

void add_label(Labels& labels, std::string_view name, std::string_view value) {
  const auto place = std::ranges::lower_bound(labels, name, {}, &Labels::value_type::first);
  if (place == labels.end() || place->first != name) labels.emplace(place, name, value);
}

std::string_view label_in(const Labels& labels, std::string_view name) {
  const auto found = std::ranges::find(labels, name, &Labels::value_type::first);
  return found == labels.end() ? std::string_view() : found->second;
}

}  // namespace barkonce
