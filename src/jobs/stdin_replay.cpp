#include "stdin_replay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <utility>

namespace barkonce {
namespace {

// A pipe this small has room only when it is empty, which tells us that the job has read what it held.
constexpr std::size_t page = 4096;

}  // namespace

StdinReplay::StdinReplay(bool may_repeat) : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  struct stat kind {};
  fstat(STDIN_FILENO, &kind);
  socket_ = S_ISSOCK(kind.st_mode);
  relayed_ = may_repeat && (socket_ || S_ISFIFO(kind.st_mode));
}

int StdinReplay::begin_attempt() {
  if (start_ >= 0) lseek(STDIN_FILENO, start_, SEEK_SET);
  if (!relayed_) return STDIN_FILENO;
  fcntl(pipe_.emplace().writer.get(), F_SETPIPE_SZ, page);
  fed_ = 0;
  awaiting_stdin_ = false;
  return pipe_->reader.get();
}

pollfd StdinReplay::next_event() const {
  if (!pipe_ || !pipe_->writer) return {-1};
  return awaiting_stdin_ ? pollfd{STDIN_FILENO, POLLIN} : pollfd{pipe_->writer.get(), POLLOUT};
}

void StdinReplay::feed() {
  consume(std::exchange(peeked_, 0));
  if (fed_ < recorded_.size()) {
    const auto replayed = recorded_.view().substr(fed_, page);
    write_all(pipe_->writer.get(), replayed);
    fed_ += replayed.size();
    return;
  }

  std::array<char, page> block;
  const auto count = socket_ ? recv(STDIN_FILENO, block.data(), page, MSG_PEEK | MSG_DONTWAIT)
                             : tee(STDIN_FILENO, pipe_->writer.get(), page, SPLICE_F_NONBLOCK);
  awaiting_stdin_ = count < 0 && errno == EAGAIN;
  if (count <= 0 && !awaiting_stdin_) pipe_->writer = {};
  if (count <= 0) return;
  peeked_ = count;
  if (socket_) write_all(pipe_->writer.get(), {block.data(), peeked_});
}

void StdinReplay::end_attempt() {
  if (!pipe_) return;
  int unread = 0;
  ioctl(pipe_->reader.get(), FIONREAD, &unread);
  if (peeked_ > 0) consume(std::exchange(peeked_, 0) - unread);
  pipe_.reset();
}

void StdinReplay::consume(std::size_t count) {
  std::array<char, page> block;
  const auto taken = count > 0 ? read(STDIN_FILENO, block.data(), count) : 0;
  if (taken <= 0) return;
  recorded_.append({block.data(), static_cast<std::size_t>(taken)});
  fed_ += taken;
}

}  // namespace barkonce
