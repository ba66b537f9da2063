#include "recording_input.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/logs/lines.hpp"
#include "barkonce/system/streams.hpp"
#include "files/decompressor.hpp"
#include "files/file.hpp"
#include "journal/entry.hpp"

namespace barkonce::logs {
namespace {

using namespace std::string_view_literals;

constexpr auto journal_magic = "LPKSHHRH"sv;

[[noreturn]] void fail_to_read(const std::string& path, std::string_view why) {
  throw std::runtime_error(fmt::format("cannot read {}: {}", path == "-" ? "standard input" : path, why));
}

class TextInput : public RecordingInput {
 public:
  TextInput(const std::string& path, Time written, std::size_t buffer_size)
      : file_(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)),
        buffer_(buffer_size),
        decoder_(path, TimestampReader(written, false)) {
    if (!file_) fail_to_read(path, std::strerror(errno));
  }

  std::optional<Block> next() override {
    if (stage_ == Stage::reading) {
      if (const auto count = read()) return decoder_.decode(lines_.take(buffer_, count));
      stage_ = Stage::last_line;
      return decoder_.decode(lines_.flush(buffer_));
    }
    if (std::exchange(stage_, Stage::finished) == Stage::last_line) return decoder_.finish();
    return std::nullopt;
  }

  std::uint64_t bytes_read() const override { return bytes_read_; }

 private:
  enum class Stage : std::uint8_t { reading, last_line, finished };

  // Reads the bytes before any decompression. It returns fewer than `wanted` only at the end.
  std::size_t read_raw(char* into, std::size_t wanted) {
    std::size_t count = peeked_.copy(into, wanted);
    peeked_.erase(0, count);
    while (count < wanted && !ended_) {
      const auto got = ::read(file_.get(), into + count, wanted - count);
      if (got < 0 && errno != EINTR) fail_to_read(decoder_.source(), std::strerror(errno));
      ended_ = got == 0;
      count += std::max<ssize_t>(got, 0);
      bytes_read_ += std::max<ssize_t>(got, 0);
    }
    return count;
  }

  std::size_t read() {
    const bool first = bytes_read_ == 0;
    if (first) {
      peeked_ = std::string(buffer_.data(), read_raw(buffer_.data(), compression_magic_size));
      if (has_compression_magic(peeked_)) decompressor_.emplace(std::bind_front(&TextInput::read_raw, this));
    }
    const auto count = decompressor_ ? decompressor_->read(buffer_.data(), buffer_.size())
                                     : read_raw(buffer_.data(), buffer_.size());
    if (decompressor_ && decompressor_->damaged())
      warning = fmt::format("{} is damaged or cut short, so not all of it was read", decoder_.source());
    if (decoder_.take_loss())
      warning = fmt::format("{} has an entry of over 1 MiB, whose end was not read", decoder_.source());
    if (first) reject_unsupported({buffer_.data(), count});
    return count;
  }

  void reject_unsupported(std::string_view first) const {
    if (first.starts_with(journal_magic))
      fail_to_read(decoder_.source(), "a journal file must be given by its path, and unpacked");
    if (first.find('\n') == std::string_view::npos && std::ranges::count(first.substr(0, 2000), '\r') > 2) {
      fail_to_read(decoder_.source(),
                   R"(its lines end in CR alone; use `tr '\r' '\n' < FILE | barkonce replay -`)");
    }
    if ((first.starts_with("\xFF\xFE") || first.starts_with("\xFE\xFF")) &&
        first.substr(0, 4).find('\0') != std::string_view::npos) {
      fail_to_read(decoder_.source(),
                   "it is UTF-16; use `iconv -f utf-16 -t utf-8 FILE | barkonce replay -`");
    }
  }

  Descriptor file_;
  std::string peeked_;
  bool ended_ = false;
  std::optional<Decompressor> decompressor_;
  ReadBuffer buffer_;
  LineSplitter lines_;
  Decoder decoder_;
  Stage stage_ = Stage::reading;
  std::uint64_t bytes_read_ = 0;
};

class JournalInput : public RecordingInput {
 public:
  JournalInput(std::vector<std::string> paths, Time now) : timestamps_(now, false) {
    auto names = pointers_to(paths);
    sd_journal* opened = nullptr;
    if (const int result = sd_journal_open_files(&opened, const_cast<const char**>(names.data()), 0);
        result < 0) {
      fail_to_read(fmt::format("{}", fmt::join(paths, ", ")), std::strerror(-result));
    }
    journal_.reset(opened);
    sd_journal_get_cutoff_realtime_usec(opened, &from_, &to_);
  }

  std::optional<Block> next() override {
    messages_.clear();
    int result = 0;
    while (messages_.text.size() < ReadBuffer::default_size &&
           (result = sd_journal_next(journal_.get())) > 0) {
      read_entry(journal_.get(), fields_, messages_);
    }
    if (result < 0) warning = fmt::format("a journal file is damaged: {}", std::strerror(-result));
    if (messages_.text.empty()) return std::nullopt;
    return Block{messages_.text, messages_.entries, "journal", timestamps_};
  }

  std::uint64_t bytes_read() const override {
    std::uint64_t at = to_;
    sd_journal_get_realtime_usec(journal_.get(), &at);
    return to_ > from_ && at >= from_
               ? static_cast<std::uint64_t>(double(size) * double(at - from_) / double(to_ - from_))
               : 0;
  }

 private:
  Journal journal_{nullptr, sd_journal_close};
  TimestampReader timestamps_;
  JournalFields fields_;
  Messages messages_;
  std::uint64_t from_ = 0;
  std::uint64_t to_ = 0;
};

}  // namespace

std::vector<std::unique_ptr<RecordingInput>> open_inputs(const std::vector<std::string>& paths, Time now,
                                                         std::size_t buffer_size) {
  std::vector<std::unique_ptr<RecordingInput>> inputs;
  std::vector<std::string> journals;
  std::uint64_t journal_size = 0;
  std::set<FileId> seen;
  for (const auto& path : paths) {
    const auto state = path == "-" ? state_of("/dev/stdin").value_or(FileState{}) : state_of(path);
    if (!state) fail_to_read(path, std::strerror(errno));
    if (S_ISDIR(state->mode)) fail_to_read(path, "it is a folder; name the files in it");
    if (!seen.insert(state->id).second) continue;
    const bool regular = S_ISREG(state->mode);
    if (const auto file = regular && path != "-" ? File::open(path) : std::nullopt;
        file && !file->compressed() && file->bytes(0, journal_magic.size()) == journal_magic) {
      journals.push_back(path);
      journal_size += state->size;
      continue;
    }
    // Stamps without a year are no later than the file's last change.
    const Time modified = state->written();
    inputs.push_back(std::make_unique<TextInput>(
        path, regular && modified.time_since_epoch() > 24h * 365 ? std::min(now, modified) : now,
        buffer_size));
    inputs.back()->size = regular ? state->size : 0;
  }
  if (!journals.empty())
    inputs.emplace_back(std::make_unique<JournalInput>(std::move(journals), now))->size = journal_size;
  return inputs;
}

}  // namespace barkonce::logs
