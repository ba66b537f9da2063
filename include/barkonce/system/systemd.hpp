#pragma once

#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>

#include "barkonce/system/lazy.hpp"

namespace barkonce {

constexpr const char* libsystemd = "libsystemd.so.0";
BARKONCE_LAZY(libsystemd, sd_bus_call);
BARKONCE_LAZY(libsystemd, sd_bus_close_unref);
BARKONCE_LAZY(libsystemd, sd_bus_error_free);
BARKONCE_LAZY(libsystemd, sd_bus_get_property_string);
BARKONCE_LAZY(libsystemd, sd_bus_get_property_trivial);
BARKONCE_LAZY(libsystemd, sd_bus_message_append);
BARKONCE_LAZY(libsystemd, sd_bus_message_close_container);
BARKONCE_LAZY(libsystemd, sd_bus_message_enter_container);
BARKONCE_LAZY(libsystemd, sd_bus_message_new_method_call);
BARKONCE_LAZY(libsystemd, sd_bus_message_open_container);
BARKONCE_LAZY(libsystemd, sd_bus_message_read);
BARKONCE_LAZY(libsystemd, sd_bus_message_unref);
BARKONCE_LAZY(libsystemd, sd_bus_new);
BARKONCE_LAZY(libsystemd, sd_bus_set_address);
BARKONCE_LAZY(libsystemd, sd_bus_set_bus_client);
BARKONCE_LAZY(libsystemd, sd_bus_set_method_call_timeout);
BARKONCE_LAZY(libsystemd, sd_bus_start);
BARKONCE_LAZY(libsystemd, sd_journal_close);
BARKONCE_LAZY(libsystemd, sd_journal_enumerate_available_data);
BARKONCE_LAZY(libsystemd, sd_journal_get_cursor);
BARKONCE_LAZY(libsystemd, sd_journal_get_cutoff_realtime_usec);
BARKONCE_LAZY(libsystemd, sd_journal_get_fd);
BARKONCE_LAZY(libsystemd, sd_journal_get_realtime_usec);
BARKONCE_LAZY(libsystemd, sd_journal_next);
BARKONCE_LAZY(libsystemd, sd_journal_open);
BARKONCE_LAZY(libsystemd, sd_journal_open_directory);
BARKONCE_LAZY(libsystemd, sd_journal_open_files);
BARKONCE_LAZY(libsystemd, sd_journal_previous);
BARKONCE_LAZY(libsystemd, sd_journal_process);
BARKONCE_LAZY(libsystemd, sd_journal_restart_data);
BARKONCE_LAZY(libsystemd, sd_journal_seek_cursor);
BARKONCE_LAZY(libsystemd, sd_journal_seek_head);
BARKONCE_LAZY(libsystemd, sd_journal_seek_realtime_usec);
BARKONCE_LAZY(libsystemd, sd_journal_seek_tail);
BARKONCE_LAZY(libsystemd, sd_journal_test_cursor);
BARKONCE_LAZY(libsystemd, sd_notify);
BARKONCE_LAZY(libsystemd, sd_watchdog_enabled);

}  // namespace barkonce
