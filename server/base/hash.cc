#include "server/base/hash.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <sodium.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/strings/escaping.h"

namespace gradport {
namespace {

constexpr size_t kBlockBytes = 4 << 20;
constexpr size_t kDigestBytes = crypto_generichash_BYTES;

// Among other things, picks the vectorised hash.
void StartSodium() {
  static const int kResult = sodium_init();
  if (kResult < 0) std::abort();
}

std::string Digest(const std::string& bytes) {
  StartSodium();
  std::string digest(kDigestBytes, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr,
                     0);
  return digest;
}

}  // namespace

ContentHash::ContentHash(absl::string_view description)
    : digests_(Digest(std::string(description))) {}

void ContentHash::Append(absl::string_view bytes) {
  while (!bytes.empty()) {
    const size_t taken = std::min(bytes.size(), kBlockBytes - block_.size());
    block_.append(bytes.data(), taken);
    bytes.remove_prefix(taken);
    if (block_.size() < kBlockBytes) return;
    block_ = Submit(std::move(block_));
    block_.reserve(kBlockBytes);
  }
}

void ContentHash::Adopt(std::string& bytes) {
  if (!block_.empty() || bytes.size() != kBlockBytes) return Append(bytes);
  bytes = Submit(std::move(bytes));
}

std::string ContentHash::Submit(std::string block) {
  static const size_t kMostInFlight = std::clamp(std::thread::hardware_concurrency(), 4U, 12U);
  std::string spare = pending_.size() == kMostInFlight ? CollectOldest() : std::string();
  pending_.push_back(std::async(std::launch::async, [block = std::move(block)]() mutable {
    return Hashed{Digest(block), std::move(block)};
  }));
  return spare;
}

std::string ContentHash::Finish() && {
  const std::string last = Digest(block_);
  while (!pending_.empty()) CollectOldest();
  return absl::BytesToHexString(Digest(digests_ + last));
}

std::string ContentHash::CollectOldest() {
  auto [digest, block] = pending_.front().get();
  pending_.pop_front();
  digests_ += digest;
  block.clear();
  return std::move(block);
}

std::string HashOf(absl::string_view description, const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);             // Sorts the maps.
    std::ignore = message.SerializeToCodedStream(&stream);  // It fits: it came in a request.
  }
  ContentHash hash(description);
  hash.Append(bytes);
  return std::move(hash).Finish();
}

std::string RandomHandle() {
  StartSodium();
  std::string bytes(kDigestBytes, '\0');
  randombytes_buf(bytes.data(), bytes.size());
  return absl::BytesToHexString(bytes);
}

}  // namespace gradport
