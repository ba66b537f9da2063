#include "input.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "barkonce/detect/decoder.hpp"
#include "file.hpp"
#include "journal.hpp"
#include "lines.hpp"

namespace barkonce::logs {
namespace {

using namespace std::string_view_literals;

constexpr auto journal_mark = "LPKSHHRH"sv;

// How a file that is no text begins, and what makes it text.
constexpr std::pair<std::string_view, std::string_view> foreign[] = {
    {"\xFD"
     "7zXZ"sv,
     "it is packed with xz; use `xzcat FILE | barkonce replay -`"},
    {"\x28\xB5\x2F\xFD"sv, "it is packed with zstd; use `zstdcat FILE | barkonce replay -`"},
    {"BZh91AY"sv, "it is packed with bzip2; use `bzcat FILE | barkonce replay -`"},
    {"PK\x03\x04"sv, "it is a zip archive; use `unzip -p FILE | barkonce replay -`"},
    {journal_mark, "a journal file must be given by its path, and unpacked"}};

[[noreturn]] void refuse(const std::string& path, std::string_view why) {
  throw std::runtime_error(fmt::format("cannot read {}: {}", path == "-" ? "standard input" : path, why));
}

// zlib passes on what is not compressed as it is.
class TextInput : public Input {
 public:
  TextInput(const std::string& path, Time written, std::size_t share)
      : file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose),
        buffer_(share),
        decoder_(path, Calendar(written, false)) {
    if (!file_) refuse(path, std::strerror(errno));
  }

  std::optional<Block> next() override {
    if (stage_ == Stage::reading) {
      if (const auto count = read()) return decoder_.decode(lines_.take(buffer_, count));
      stage_ = Stage::last_line;
      return decoder_.decode(lines_.flush(buffer_));
    }
    if (std::exchange(stage_, Stage::over) == Stage::last_line) return decoder_.finish();
    return std::nullopt;
  }

  std::uint64_t done() const override {
    return size > 0 ? std::max<z_off_t>(0, gzoffset(file_.get())) : read_;
  }

 private:
  enum class Stage : std::uint8_t { reading, last_line, over };

  std::size_t read() {
    const int count = gzread(file_.get(), buffer_.data(), buffer_.size());
    int code = Z_OK;
    if (count <= 0) gzerror(file_.get(), &code);
    if (code == Z_ERRNO) refuse(decoder_.source(), std::strerror(errno));
    if (code != Z_OK)
      warning = fmt::format("{} is damaged or cut short, and only its start was read", decoder_.source());
    const std::string_view bytes(buffer_.data(), std::max(count, 0));
    if (read_ == 0) refuse_foreign(bytes);
    read_ += bytes.size();
    return bytes.size();
  }

  void refuse_foreign(std::string_view first) const {
    for (const auto& [mark, why] : foreign) {
      if (first.starts_with(mark)) refuse(decoder_.source(), why);
    }
    if (first.find('\n') == std::string_view::npos && std::ranges::count(first.substr(0, 2000), '\r') > 2) {
      refuse(decoder_.source(),
             R"(its lines end in CR alone; use `tr '\r' '\n' < FILE | barkonce replay -`)");
    }
    if ((first.starts_with("\xFF\xFE") || first.starts_with("\xFE\xFF")) &&
        first.substr(0, 4).find('\0') != std::string_view::npos) {
      refuse(decoder_.source(), "it is UTF-16; use `iconv -f utf-16 -t utf-8 FILE | barkonce replay -`");
    }
  }

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
  Buffer buffer_;
  Lines lines_;
  Decoder decoder_;
  Stage stage_ = Stage::reading;
  std::uint64_t read_ = 0;
};

class JournalInput : public Input {
 public:
  JournalInput(const std::vector<std::string>& paths, Time now) : calendar_(now, false) {
    std::vector<const char*> names;
    names.reserve(paths.size() + 1);
    for (const auto& path : paths) names.push_back(path.c_str());
    names.push_back(nullptr);
    sd_journal* opened = nullptr;
    if (const int result = sd_journal_open_files(&opened, names.data(), 0); result < 0) {
      refuse(fmt::format("{}", fmt::join(paths, ", ")), std::strerror(-result));
    }
    journal_.reset(opened);
    sd_journal_get_cutoff_realtime_usec(opened, &from_, &to_);
  }

  std::optional<Block> next() override {
    messages_.clear();
    int result = 0;
    while (messages_.text.size() < Buffer::usual_size && (result = sd_journal_next(journal_.get())) > 0) {
      read_entry(journal_.get(), fields_, messages_);
    }
    if (result < 0) warning = fmt::format("a journal file is damaged: {}", std::strerror(-result));
    if (messages_.text.empty()) return std::nullopt;
    return Block{messages_.text, messages_.entries, "journal", calendar_};
  }

  std::uint64_t done() const override {
    std::uint64_t at = to_;
    sd_journal_get_realtime_usec(journal_.get(), &at);
    return to_ > from_ && at >= from_
               ? static_cast<std::uint64_t>(double(size) * double(at - from_) / double(to_ - from_))
               : 0;
  }

 private:
  Journal journal_{nullptr, sd_journal_close};
  Calendar calendar_;
  JournalFields fields_;
  Messages messages_;
  std::uint64_t from_ = 0;
  std::uint64_t to_ = 0;
};

}  // namespace

std::vector<std::unique_ptr<Input>> open_inputs(const std::vector<std::string>& paths, Time now,
                                                std::size_t share) {
  std::vector<std::unique_ptr<Input>> inputs;
  std::vector<std::string> journals;
  std::uint64_t journal_size = 0;
  std::set<FileId> seen;
  for (const auto& path : paths) {
    const auto state = path == "-" ? state_of("/dev/stdin").value_or(FileState{}) : state_of(path);
    if (!state) refuse(path, std::strerror(errno));
    if (S_ISDIR(state->mode)) refuse(path, "it is a folder; name the files in it");
    if (!seen.insert(state->id).second) continue;
    const bool regular = S_ISREG(state->mode);
    if (const auto file = regular && path != "-" ? File::open(path) : std::nullopt;
        file && !file->compressed() && file->bytes(0, journal_mark.size()) == journal_mark) {
      journals.push_back(path);
      journal_size += state->size;
      continue;
    }
    // Stamps without a year are no later than the file's last change.
    const Time modified = state->written();
    inputs.push_back(std::make_unique<TextInput>(
        path, regular && modified.time_since_epoch() > 24h * 365 ? std::min(now, modified) : now, share));
    inputs.back()->size = regular ? state->size : 0;
  }
  if (!journals.empty())
    inputs.emplace_back(std::make_unique<JournalInput>(journals, now))->size = journal_size;
  return inputs;
}

}  // namespace barkonce::logs
