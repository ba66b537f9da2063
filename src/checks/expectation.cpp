#include "expectation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

using enum Threshold::Side;

std::optional<std::string> read_equals(const config::Section& expect) {
  using Type = config::Section::Type;
  if (expect.type("equals") == Type::flag) return dump(expect.flag("equals"));
  if (expect.type("equals") == Type::number) return dump(expect.number("equals"));
  const auto text = expect.text("equals");
  return text ? std::optional(dump(*text)) : std::nullopt;
}

// Unlike `Json`, this type keeps no order, and so reads an object of any size in linear time.
using Document = nlohmann::json;

Document parsed(std::string_view text) { return Document::parse(text, nullptr, false); }

// Some services send amounts as strings, to keep their digits.
std::optional<double> amount_of(const Document& value) {
  const Document inner = value.is_string() ? parsed(value.get<std::string>()) : Document();
  const Document& number = value.is_string() ? inner : value;
  return number.is_number() ? std::optional(number.get<double>()) : std::nullopt;
}

// RFC 6901. The library's own version throws on much that a reply may hold.
const Document* value_at(const Document& document, std::string_view pointer) {
  const Document* value = &document;
  if (pointer.empty()) return value;
  for (const auto step : split(pointer.substr(1), '/')) {
    const auto key = replace_all(replace_all(std::string(step), "~1", "/"), "~0", "~");
    const Document index = value->is_array() ? parsed(key) : Document();
    if (index.is_number_unsigned() && index < value->size()) {
      value = &value->at(index.get<std::size_t>());
    } else if (value->contains(key)) {
      value = &value->at(key);
    } else {
      return nullptr;
    }
  }
  return value;
}

Expectation::Evaluation mismatch(std::string text, std::string_view evidence) {
  return {Level::critical, std::move(text), Cause{.line = sanitized(evidence, 300)}};
}

}  // namespace

Expectation::Expectation(const config::Section& expect)
    : statuses_(expect.integers("status")),
      body_(read_pattern(expect, "body")),
      body_absent_(read_pattern(expect, "body_absent")),
      pointer_(expect.text("json")),
      equals_(read_equals(expect)),
      least_(read_threshold(expect, "min", below, read_number)),
      most_(read_threshold(expect, "max", above, read_number)),
      time_(read_threshold(expect, "time", above, read_seconds, 0.1)) {
  least_.hysteresis = most_.hysteresis = expect.number("hysteresis").value_or(0);
  if (least_.hysteresis < 0) expect.error("hysteresis", "must not be negative");
  if (least_.critical && most_.critical && *least_.critical > *most_.critical) {
    expect.error("min", "must not be more than max");
  }
  if (std::ranges::any_of(statuses_, [](auto status) { return status < 200 || status > 599; })) {
    expect.error("status", "must be from 200 to 599");
  }
  if (pointer_ && !pointer_->empty() && !pointer_->starts_with('/')) {
    expect.error("json", R"(must be a JSON pointer, like "/data/balance")");
  }
  if (!expect.has("json") && (equals_ || least_.is_set() || most_.is_set())) {
    expect.error("json", "is required with min, max or equals");
  }
}

bool Expectation::accepts(int status) const {
  return statuses_.empty() ? status / 100 == 2 : std::ranges::count(statuses_, status) > 0;
}

Expectation::Evaluation Expectation::evaluate(const Reply& reply, bool whole,
                                              ThresholdState& thresholds) const {
  const auto text_mismatch = evaluate_text(reply.body);
  if (!whole && (text_mismatch || body_absent_ || pointer_)) {
    const auto size = format_size(static_cast<double>(reply.body.size()));
    return {Level::critical, fmt::format("the reply is longer than the {} that are read", size)};
  }
  if (text_mismatch) return *text_mismatch;
  const auto time = thresholds.evaluate("time", time_, reply.elapsed / 1.0s, format_seconds);
  Evaluation evaluation = pointer_ ? evaluate_value(reply.body, thresholds) : Evaluation{};
  if (time.level > evaluation.level) return {time.level, "the reply took " + time.text};
  if (evaluation.text.empty()) evaluation.text = fmt::format("HTTP {}", reply.status);
  return evaluation;
}

std::optional<Expectation::Evaluation> Expectation::evaluate_text(const std::string& body) const {
  if (!body_ && !body_absent_) return std::nullopt;
  const auto text = valid_utf8(body);
  if (body_ && !RE2::PartialMatch(text, *body_)) return mismatch("the reply lacks " + body_->pattern(), text);
  re2::StringPiece found;
  if (!body_absent_ || !body_absent_->Match(text, 0, text.size(), RE2::UNANCHORED, &found, 1))
    return std::nullopt;
  // The quotation begins at the start of the match's line, unless that is far away.
  const std::size_t at = found.data() - text.data();
  const auto line = text.rfind('\n', at) + 1;
  return mismatch("the reply holds " + body_absent_->pattern(),
                  masked_tail(text, text.size() - (at - line <= 200 ? line : at)));
}

Expectation::Evaluation Expectation::evaluate_value(const std::string& body,
                                                    ThresholdState& thresholds) const {
  const Document document = parsed(body);
  if (document.is_discarded()) return mismatch("the reply is not JSON", body);
  const Document* value = value_at(document, *pointer_);
  if (value == nullptr) return mismatch("the reply has no " + *pointer_, body);
  const auto is = [&](std::string_view what) { return fmt::format("{} is {}", *pointer_, what); };
  const auto shown =
      value->is_structured() ? fmt::format("an {}", value->type_name()) : sanitized(value->dump(), 200);
  if (equals_ && *value != parsed(*equals_)) {
    const auto wanted = number_of(parse_json(*equals_));
    return mismatch(is(fmt::format("{}, not {}", shown, wanted ? format_number(*wanted) : *equals_)), body);
  }
  if (!least_.is_set() && !most_.is_set()) return {.text = is(shown)};
  // OpenRouter's null means "no cap": it is not zero, and there is nothing to watch.
  if (value->is_null()) return {.text = is("null, so it cannot be compared"), .blind = true};
  const auto amount = amount_of(*value);
  if (!amount) return mismatch(is(shown + ", not a number"), body);
  const auto low = thresholds.evaluate("min", least_, *amount, format_number);
  const auto high = thresholds.evaluate("max", most_, *amount, format_number);
  const auto& worst = high.level > low.level ? high : low;
  return {worst.level, is(worst.text)};
}

}  // namespace barkonce
