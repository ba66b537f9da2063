#include "html.hpp"

#include "barkonce/model/text.hpp"

namespace barkonce::web {

std::string Html::escaped(std::string_view text) { return xml_escaped(printable(text)); }

std::string Html::fill(std::string_view pattern, std::initializer_list<std::string> values) {
  std::string text;
  for (const std::string& value : values) {
    const auto place = pattern.find("{}");
    text.append(pattern.substr(0, place)).append(value);
    pattern = pattern.substr(place).substr(2);
  }
  return text.append(pattern);
}

}  // namespace barkonce::web
