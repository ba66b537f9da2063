#pragma once

#include <memory>

#include "barkonce/detect/journal_fields.hpp"
#include "barkonce/system/systemd.hpp"

namespace barkonce::logs {

using Journal = std::unique_ptr<sd_journal, decltype(&::sd_journal_close)>;

int checked(int result);  // Throws a negative errno.

// Adds the entry that the journal stands at.
void read_entry(sd_journal* journal, JournalFields& fields, Messages& messages);

}  // namespace barkonce::logs
