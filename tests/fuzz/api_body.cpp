// Bodies and queries of the Alertmanager API.
#include <cstdlib>
#include <map>

#include "../../src/web/alert_body.hpp"
#include "../../src/web/api.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"

namespace {

using namespace barkonce;
using namespace barkonce::web;

void expect(bool holds) {
  if (!holds) std::abort();
}

void check(std::vector<PostedAlert>& alerts) {
  remove_invalid(alerts);
  std::map<std::string, LabelViews> keys;
  for (const PostedAlert& alert : alerts) {
    const Identity identity = identify(alert.labels);
    expect(!check_of(identity.key).empty() && printable(identity.key) == identity.key);
    expect(keys.emplace(identity.key, alert.labels).first->second == alert.labels);
    expect(!failure_of(alert, identity, false).finding.summary.empty());

    std::string json = R"({"annotations":)";
    append_json(json, fields_of(alert, Time{}).annotations);
    json += R"(,"labels":)";
    append_json(json, identity.labels);
    expect(parse_json(json + "}").is_object());
  }
}

template <class Read>
void attempt(const Read& read) {
  try {
    read();
  } catch (const HttpError& refusal) {
    expect(refusal.response.status / 100 == 4 && !parse_json(refusal.response.body).is_null());
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static AlertReader reader;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  attempt([&] { reader.read(input, check); });
  attempt([&] { read_filters(Fields(input)); });
  return 0;
}
