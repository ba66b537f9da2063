#include "barkonce/model/event.hpp"

#include "barkonce/model/json.hpp"

namespace barkonce {

std::string alert_key(std::string_view check, std::string_view instance) {
  std::string key(check);
  if (!instance.empty()) key.append("/").append(instance);
  return key;
}

std::string_view check_of(std::string_view key) { return key.substr(0, key.find('/')); }

std::string_view instance_of(std::string_view key) {
  return key.substr(std::min(key.size(), check_of(key).size() + 1));
}

bool is_news_of_failure(const Event& event) {
  using enum EventType;
  return event.type == firing || event.type == reminder || event.type == escalated;
}

Json public_json(const Event& event) {
  const Finding& finding = *event.finding;
  const auto text_or_null = [](std::string_view text) { return text.empty() ? Json() : Json(text); };
  Json json;
  json["version"] = 1;
  json["id"] = event.id;
  json["type"] = event.type;
  json["alert"] = event.alert;
  json["check"] = event.check();
  json["instance"] = text_or_null(event.instance());
  json["host"] = event.host;
  json["severity"] = event.severity;
  json["flapping"] = event.flapping;
  Json& labels = json["labels"] = Json::object();
  for (const auto& [name, value] : finding.labels) labels[std::string(name)] = value;
  json["summary"] = finding.summary;
  json["cause"] =
      finding.cause ? Json{{"class", finding.cause->kind}, {"line", finding.cause->line}} : Json();
  json["since"] = rfc3339(event.since);
  json["at"] = rfc3339(event.at);
  if (!finding.detail.empty()) json["detail"] = finding.detail;
  if (!finding.command.empty()) json["command"] = finding.command;
  if (!event.note.empty()) json["note"] = event.note;
  if (event.ended) json["ended"] = rfc3339(*event.ended);
  if (event.ended && event.type != EventType::recovered) json["over"] = true;
  return json;
}

}  // namespace barkonce
