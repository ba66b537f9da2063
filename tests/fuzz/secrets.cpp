// Any bytes as text to mask. It is masked again on its way, which must change nothing.
#include "barkonce/model/secrets.hpp"

#include <cstdint>
#include <cstdlib>

#include "barkonce/model/text.hpp"

using namespace barkonce;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto masked = mask_secrets(text);
  const auto quoted = sanitized(masked_tail(text, size / 2));
  if (mask_secrets(masked) != masked || printable(quoted) != quoted) std::abort();
  return 0;
}
