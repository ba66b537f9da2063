#pragma once

#include <span>

#include "followed.hpp"

namespace barkonce::logs {

// Whether a program could write its first `size` bytes again: they are few, and show no date and time.
bool repeatable(const File& file, std::uint64_t size);

// Whether a file that was read to its end has since been written anew with the same bytes.
bool rewritten(const Followed& file, const File& opened);

// Where the last lines that were read of earlier files end in a trimmed or edited version, or 0.
std::uint64_t find_last_read(const File& file, std::span<const Position> earlier);

}  // namespace barkonce::logs
