// One end of a local channel (see local.proto). The server and the C++ client share this file.
#pragma once

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "core/base/spin.h"

namespace gradport {

// Closes its file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

// An abstract name leaves no file behind.
struct LocalChannelAddress {
  explicit LocalChannelAddress(const std::string& name) {
    const size_t copied = ("gradport-" + name).copy(&raw.sun_path[1], sizeof(raw.sun_path) - 1);
    size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&raw); }

  sockaddr_un raw = {.sun_family = AF_UNIX};
  socklen_t size = 0;
};

// One byte with room for one descriptor.
struct DescriptorMessage {
  DescriptorMessage() = default;
  DescriptorMessage(const DescriptorMessage&) = delete;

  char byte = 0;
  iovec part = {&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
  msghdr header = {.msg_iov = &part,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
};

// The other end may write to it at any time.
class SharedMemory {
 public:
  // A smaller array is as fast inside its message.
  static constexpr int64_t kLeastBytes = 4096;

  SharedMemory(const Descriptor& file, int64_t size)
      : start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)),
        size_(start_ == MAP_FAILED ? 0 : size) {}
  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory() {
    if (size_ > 0) munmap(start_, size_);
  }

  int64_t size() const { return size_; }  // 0 if it could not be mapped.
  int64_t reach() const { return reach_; }
  // Begins a frame, whose parts so far end at `reach`.
  void Reset(int64_t reach = 0) { unread_ = reach_ = std::clamp<int64_t>(reach, 0, size_); }

  // Copies `bytes` behind the frame's other parts, and gives their start. Nothing if they are few,
  // or do not fit.
  std::optional<int64_t> Put(absl::string_view bytes) {
    constexpr int64_t kCacheLine = 64;
    const int64_t start = (reach_ + kCacheLine - 1) / kCacheLine * kCacheLine;
    if (std::ssize(bytes) < kLeastBytes || std::ssize(bytes) > size_ - start) return std::nullopt;
    std::memcpy(static_cast<char*>(start_) + start, bytes.data(), bytes.size());
    reach_ = start + std::ssize(bytes);
    return start;
  }

  // Nothing for a part beyond the frame's reach, or once the parts add up to more than that.
  std::optional<absl::string_view> Take(int64_t start, int64_t size) {
    if (start < 0 || size < 0 || size > unread_ || start > reach_ - size) return std::nullopt;
    unread_ -= size;
    return absl::string_view(static_cast<const char*>(start_) + start, size);
  }

 private:
  void* const start_;
  const int64_t size_;
  int64_t reach_ = 0;
  int64_t unread_ = 0;
};

// Each method is false once the other end has gone, or the wait is no longer wanted.
class LocalChannelSocket {
 public:
  struct Sizes {
    int64_t message = 0;
    int64_t reach = 0;
  };

  // `wanted` is asked a few times a second during a wait.
  LocalChannelSocket(Descriptor socket, std::function<bool()> wanted)
      : socket_(std::move(socket)), wanted_(std::move(wanted)) {}

  int get() const { return socket_.get(); }
  // Short waits then keep their core, for as long as the last one was short.
  void AllowSpinning(bool allowed) { may_spin_ = allowed; }

  bool Await(int16_t event) {
    pollfd watched = {get(), event};
    while (poll(&watched, 1, /*timeout=*/250) <= 0) {
      if (!wanted_()) return false;
    }
    return true;
  }

  bool HasBytes() const {
    pollfd watched = {get(), POLLIN};
    return incoming_.size() > taken_ || poll(&watched, 1, /*timeout=*/0) > 0;
  }

  bool SendBytes(absl::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t sent = send(get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent >= 0) {
        bytes.remove_prefix(sent);
      } else if (errno != EAGAIN || !Await(POLLOUT)) {
        return false;
      }
    }
    return true;
  }

  template <typename Message>
  bool Send(const Message& message, int64_t reach) {
    outgoing_.assign(sizeof(Sizes), '\0');
    if (!message.AppendToString(&outgoing_)) return false;
    const Sizes sizes = {static_cast<int64_t>(outgoing_.size() - sizeof(Sizes)), reach};
    std::memcpy(outgoing_.data(), &sizes, sizeof(sizes));
    const bool sent = SendBytes(outgoing_);
    if (outgoing_.size() > kKeptBytes) std::string().swap(outgoing_);
    return sent;
  }

  // The next `size` bytes, which last until the next call. Memory grows only as they arrive.
  std::optional<absl::string_view> ReceiveBytes(size_t size) {
    incoming_.erase(0, std::exchange(taken_, 0));
    if (incoming_.capacity() > kKeptBytes) incoming_.shrink_to_fit();
    while (incoming_.size() < size) {
      if (!ReceiveMore()) return std::nullopt;
    }
    taken_ = size;
    return absl::string_view(incoming_).substr(0, size);
  }

  std::optional<Sizes> ReceiveSizes() {
    const std::optional<absl::string_view> bytes = ReceiveBytes(sizeof(Sizes));
    if (!bytes) return std::nullopt;
    Sizes sizes;
    std::memcpy(&sizes, bytes->data(), sizeof(sizes));
    return sizes;
  }

 private:
  static constexpr size_t kKeptBytes = 1 << 20;

  bool ReceiveMore() {
    std::array<char, 1 << 16> piece;
    ssize_t received = 0;
    const auto attempt = [&] {
      received = recv(get(), piece.data(), piece.size(), MSG_DONTWAIT);
      return received >= 0 || errno != EAGAIN;
    };
    const auto start = std::chrono::steady_clock::now();
    for (bool done = may_spin_ && brief_ ? SpinUntil(attempt) : attempt(); !done;
         done = attempt()) {
      if (!Await(POLLIN)) return false;
    }
    brief_ = std::chrono::steady_clock::now() - start < kLongestSpin;
    if (received > 0) incoming_.append(piece.data(), received);
    return received > 0;
  }

  Descriptor socket_;
  std::function<bool()> wanted_;
  std::string incoming_, outgoing_;
  size_t taken_ = 0;
  bool may_spin_ = false;
  bool brief_ = false;
};

}  // namespace gradport
