#include "barkonce/model/secrets.hpp"

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/model/url.hpp"
#include "secrets/scan.hpp"

namespace barkonce {
namespace {

using secrets::Span;

// Masking anything shorter would also mask ordinary words.
constexpr std::size_t shortest_secret = 6;

// How much of the text around a part is read with it.
constexpr std::size_t context_size = 4096;

struct Registry {
  std::mutex mutex;
  std::vector<std::string> secrets;
};

Registry& registry() {
  static auto* const all = new Registry;  // Never destroyed: abandoned threads may still mask.
  return *all;
}

std::vector<Span> all_secrets_in(std::string_view text) {
  auto found = secrets::find_secrets(text);
  auto& [mutex, known] = registry();
  const std::scoped_lock lock(mutex);
  for (const auto& secret : known) {
    for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + secret.size()))
      found.push_back({at, at + secret.size()});
  }
  return found;
}

std::string with_masks(std::string_view text, std::vector<Span> found) {
  std::ranges::sort(found, {}, &Span::begin);
  std::string masked;
  std::size_t done = 0;
  for (const auto [begin, end] : found) {
    if (begin > done || masked.empty()) masked.append(text, done, begin - done).append("***");
    done = std::max(done, end);
  }
  return masked.append(text, done);
}

using Finder = std::vector<Span> (*)(std::string_view);

// A mask can bring a name and a value together. Repeating until nothing changes makes masking idempotent.
std::string masked_by(Finder find, std::string text) {
  constexpr int most_rounds = 8;
  for (int round = 0; round < most_rounds; ++round) {
    auto found = find(text);
    if (found.empty()) break;
    text = with_masks(text, std::move(found));
  }
  return text;
}

// Scans `part` with its context, and returns the secrets that overlap it, as positions within `part`.
std::vector<Span> found_in_part(Finder find, std::string_view whole, std::string_view part) {
  if (part.empty()) return {};
  const std::size_t offset = part.data() - whole.data();
  const auto lead = std::min(offset, context_size);
  std::vector<Span> inside;
  for (const auto [begin, end] : find(whole.substr(offset - lead, lead + part.size() + context_size))) {
    if (end > lead && begin < lead + part.size())
      inside.push_back({std::max(begin, lead) - lead, std::min(end - lead, part.size())});
  }
  return inside;
}

}  // namespace

void remember_secret(std::string_view secret) {
  if (secret.size() < shortest_secret) return;
  auto& [mutex, known] = registry();
  const std::scoped_lock lock(mutex);
  for (const auto& form : {std::string(secret), url_encoded(secret)}) {
    if (std::ranges::count(known, form) == 0) known.push_back(form);
  }
}

void remember_secrets_of_environment() {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view entry = *variable;
    const auto name = entry.substr(0, entry.find('='));
    const auto value = entry.substr(std::min(entry.size(), name.size() + 1));
    if (secrets::secrecy_of(name) >= secrets::Secrecy::generic &&
        secrets::shape_of(value) >= secrets::Shape::mixed)
      remember_secret(value);
  }
}

bool is_secret_name(std::string_view name) { return secrets::may_name_secret(name); }

std::string mask_secrets(std::string_view text) { return masked_by(all_secrets_in, std::string(text)); }

std::string masked_part(std::string_view whole, std::string_view part) {
  return with_masks(part, found_in_part(all_secrets_in, whole, part));
}

std::string masked_value(std::string_view name, std::string_view value) {
  const bool phrase = value.find(' ') != std::string_view::npos;
  if (phrase && secrets::secrecy_of(name) >= secrets::Secrecy::specific &&
      secrets::shape_of(value) > secrets::Shape::term)
    return "***";
  const std::string lead = std::string(name) + '=';
  const std::string masked = mask_secrets(lead + std::string(value));
  return masked.starts_with(lead) ? masked.substr(lead.size()) : mask_secrets(value);
}

std::string masked_tail(std::string_view text, std::size_t size) {
  if (text.size() <= size) return std::string(text);
  const auto tail = text.substr(text.size() - size);
  const auto near_cut = tail.substr(0, context_size);
  return masked_part(text, near_cut).append(tail.substr(near_cut.size()));
}

std::string sanitized(std::string_view bytes, std::size_t limit) {
  if (bytes.empty()) return {};
  // Masking comes before the final cut, which could leave half a secret that nothing recognises.
  const auto read = bytes.substr(0, limit + context_size);
  auto text = read.size() < bytes.size() ? printable(masked_part(bytes, read)) : printable(read);
  return cut_bytes(trim(masked_by(all_secrets_in, std::move(text))), limit);
}

std::string sanitized_last_line(std::string_view output) {
  output = trim(output);
  return sanitized(masked_part(output, output.substr(output.rfind('\n') + 1)));
}

bool holds_secret(std::string_view whole, std::string_view part) {
  return !found_in_part(secrets::find_secrets, whole, part).empty();
}

std::string alias_of(std::string_view name) {
  const auto masked = masked_by(secrets::find_secrets, printable(name));
  return (masked == name ? "***" : cut_bytes(masked, 150)) + " #" + hex(sha256(name).substr(0, 8));
}

std::string storable_name(std::string_view name) {
  return holds_secret(name, name) ? alias_of(name) : std::string(name);
}

}  // namespace barkonce
