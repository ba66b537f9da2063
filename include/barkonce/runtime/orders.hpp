#pragma once

#include <nlohmann/json_fwd.hpp>

#include "barkonce/runtime/runtime.hpp"

namespace barkonce {

// Carries out what a command, the web page or a chat button asks for. The reply comes once the change is
// stored; it has `error` if the order failed, and `warning` if it is not on disk yet.
//
//   order       members                                   reply
//   ack         glob or key, who                          alerts, count
//   resolve     glob, who                                 alerts, count
//   silence     glob or key, for (ms), who, comment       id, until, count
//   unsilence   id (or its beginning)                     id
//   retry       id (absent: all)                          count
//   drop        id (absent: all)                          count
//   report      (see report_order)
//   tested      (see tested_order)
//   once        (runs every check)
//   flush       (stores even minor changes)
using Replier = std::function<void(nlohmann::ordered_json)>;
void obey(Runtime& runtime, const nlohmann::ordered_json& order, const Replier& reply);

Event test_event(const std::string& host, Time now);
nlohmann::ordered_json report_order(const std::string& name, const Observation& observation);
nlohmann::ordered_json tested_order(const Event& event, const Destination& destination,
                                    const SendResult& answer);

}  // namespace barkonce
