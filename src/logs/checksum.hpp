#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace barkonce::logs {

std::uint32_t checksum(std::string_view bytes, std::uint32_t before = 0);  // CRC-32.

// libarchive verifies the checksum of every packing but gzip, whose last bytes hold it and the size.
class GzipCheck {
 public:
  void add_packed(std::string_view bytes);
  void add_unpacked(std::string_view bytes);
  bool failed() const;  // Ask at the end.

 private:
  bool gzip_ = false;
  bool several_parts_ = false;  // Or so it seems. Then the last bytes tell only of the last part.
  std::string last_;
  std::uint32_t checksum_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace barkonce::logs
