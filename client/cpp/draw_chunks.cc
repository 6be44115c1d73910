#include "client/cpp/draw_chunks.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/status.h"

namespace gradport::client {
namespace {

constexpr int64_t kDrawChunkBytes = 1 << 20;

// Those with axes of chains and draws. Draws with the same names give them in the same order.
std::vector<Array*> ArraysOf(Draws& draws) {
  std::vector<Array*> arrays;
  if (draws.flat.given()) arrays.push_back(&draws.flat);
  for (NamedArrays* group : {&draws.parameters, &draws.stats, &draws.outputs, &draws.log_likelihood,
                             &draws.predictive}) {
    for (auto& [name, array] : *group) arrays.push_back(&array);
  }
  return arrays;
}

int64_t BytesOfOneDraw(const Array& array) {
  return std::ssize(array.bytes()) / std::max<int64_t>(array.shape()[0] * array.shape()[1], 1);
}

}  // namespace

absl::Status ForEachChunk(
    const Draws& draws,
    absl::FunctionRef<absl::Status(int chain, int64_t first, int64_t count, const Draws&)> take) {
  Draws whole = draws, chunk = draws;
  const std::vector<Array*> wholes = ArraysOf(whole), parts = ArraysOf(chunk);
  if (wholes.empty()) return Invalid("there are no draws");
  const Shape& leading = wholes[0]->shape();
  int64_t draw_bytes = 1;
  for (const Array* array : wholes) {
    GP_RETURN_IF_ERROR(array->status());
    const Shape& shape = array->shape();
    if (shape.size() < 2 || shape[0] != leading[0] || shape[1] != leading[1] ||
        array->order() != Order::kRowMajor || array->resident() || array->csr() != nullptr) {
      return Invalid("draws are row-major host arrays that share their first two axes, of chains ",
                     "and draws; but one is ", array->Describe());
    }
    draw_bytes += BytesOfOneDraw(*array);
  }

  const int64_t step = std::max<int64_t>(kDrawChunkBytes / draw_bytes, 1);
  for (int chain = 0; chain < leading[0]; ++chain) {
    for (int64_t first = 0; first < leading[1]; first += step) {
      const int64_t count = std::min(step, leading[1] - first);
      for (size_t k = 0; k < wholes.size(); ++k) {
        const Array& array = *wholes[k];
        Shape shape(array.shape().begin() + 1, array.shape().end());
        shape[0] = count;
        const int64_t size = BytesOfOneDraw(array);
        const absl::string_view bytes =
            array.bytes().substr((chain * leading[1] + first) * size, count * size);
        *parts[k] = Array::FromBytes(array.dtype(), shape, Order::kRowMajor, std::string(bytes));
      }
      GP_RETURN_IF_ERROR(take(chain, first, count, chunk));
    }
  }
  return absl::OkStatus();
}

void DrawGatherer::Add(int chain, Draws chunk) {
  observed_.merge(chunk.observed);
  const std::vector<Array*> arrays = ArraysOf(chunk);
  if (arrays.empty()) return;
  chains_[chain].length += arrays[0]->shape()[1];
  chains_[chain].chunks.push_back(std::move(chunk));
}

Draws DrawGatherer::Join() && {
  int64_t length = 0;
  int64_t kept = 0;
  for (const auto& [number, chain] : chains_) {
    const int64_t as_long = std::ranges::count_if(
        chains_,
        [least = chain.length](const auto& other) { return other.second.length >= least; });
    if (as_long * chain.length <= kept * length) continue;
    length = chain.length;
    kept = as_long;
  }

  Draws joined = empty() ? Draws() : chains_.begin()->second.chunks[0];
  const std::vector<Array*> arrays = ArraysOf(joined);
  std::vector<std::string> bytes(arrays.size());
  for (size_t k = 0; k < arrays.size(); ++k)
    bytes[k].reserve(kept * length * BytesOfOneDraw(*arrays[k]));
  for (auto& [number, chain] : chains_) {
    int64_t wanted = chain.length < length ? 0 : length;
    for (Draws& chunk : chain.chunks) {
      const std::vector<Array*> parts = ArraysOf(chunk);
      const int64_t count = std::min(wanted, parts[0]->shape()[1]);
      for (size_t k = 0; k < std::min(parts.size(), bytes.size()); ++k)
        bytes[k].append(parts[k]->bytes().data(), count * BytesOfOneDraw(*parts[k]));
      wanted -= count;
      chunk = {};  // The draws may fill most of the memory.
    }
  }
  for (size_t k = 0; k < arrays.size(); ++k) {
    Shape shape = arrays[k]->shape();
    shape[0] = kept;
    shape[1] = length;
    *arrays[k] = Array::FromBytes(arrays[k]->dtype(), shape, Order::kRowMajor, std::move(bytes[k]));
  }
  joined.observed = std::move(observed_);
  return joined;
}

}  // namespace gradport::client
