#include "server/base/hash.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <sodium.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/escaping.h"

namespace gradport {
namespace {

constexpr size_t kBlockBytes = 4 << 20;
constexpr size_t kBlocksInFlight = 4;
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
    if (pending_.size() == kBlocksInFlight) CollectOldest();
    pending_.push_back(std::async(std::launch::async, Digest, std::exchange(block_, {})));
    block_.reserve(kBlockBytes);
  }
}

std::string ContentHash::Finish() && {
  const std::string last = Digest(block_);
  while (!pending_.empty()) CollectOldest();
  return absl::BytesToHexString(Digest(digests_ + last));
}

void ContentHash::CollectOldest() {
  digests_ += pending_.front().get();
  pending_.pop_front();
}

std::string HashOf(absl::string_view description, const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);  // Sorts the maps.
    message.SerializeToCodedStream(&stream);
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
