// Bodies and queries of the Alertmanager API.
#include <cstdlib>
#include <map>

#include "../../src/web/api.hpp"
#include "../../src/web/posted.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"

namespace {

using namespace barkonce;
using namespace barkonce::web;

void expect(bool holds) {
  if (!holds) std::abort();
}

void check(const std::vector<PostedAlert>& alerts) {
  std::map<std::string, LabelViews> keys;
  for (const PostedAlert& alert : alerts) {
    if (!alert.problem().empty()) continue;
    const Identity identity = identify(alert.labels);
    expect(!check_of(identity.key).empty() && printable(identity.key) == identity.key);
    expect(keys.emplace(identity.key, alert.labels).first->second == alert.labels);
    expect(!failure_of(alert, identity, false).finding.summary.empty());

    const Time starts = alert.starts.value_or(Time{});
    const std::string extra = Receipt::write(alert, starts);
    const Receipt receipt = Receipt::read(extra);
    expect(receipt.starts == starts);
    std::string json = "{" + std::string(receipt.members) + R"(,"labels":)";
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
