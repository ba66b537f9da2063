#pragma once

#include <cstddef>
#include <optional>
#include <string>

// What barkonce needs from the system and may be refused: threads, processes and descriptors. Thread-safe.
namespace barkonce {

bool is_shortage(int error);  // Of an errno.

// Whoever is refused notes it here and carries on as well as it can. The runtime makes an alert of it.
void note_shortage(std::string what);
std::optional<std::string> take_shortage();

// How many descriptors one kind of work may hold: a fifth of the limit, so that some are always left for
// the store and for delivery.
std::size_t descriptor_share();

}  // namespace barkonce
