#include "barkonce/runtime/listen.hpp"

namespace barkonce {

Listen read_listen(const config::Section& section) {
  section.require("token");
  return {.address = section.expanded("address").value_or("127.0.0.1:9693"),
          .token = section.secret("token").value_or("")};
}

}  // namespace barkonce
