// Random numbers that depend only on what they are for, and not on what was drawn before. So a
// chain can be resumed, or a replicate made later, with the same bits.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace gradport::inference {

// Philox4x64-10, of Salmon et al. (2011): a keyed scrambling of a counter. Each choice of the
// constructor's arguments gives an independent stream. It is trivially copyable.
class Random {
 public:
  enum class Purpose : uint8_t { kStart, kTransition, kReplicate };

  Random() = default;
  // `part` tells apart streams that are otherwise alike, such as those of two arrays.
  Random(uint64_t seed, Purpose purpose, uint64_t chain, uint64_t draw, uint64_t element = 0,
         uint32_t part = 0)
      : key_{seed, uint64_t{part} << 32 | static_cast<uint64_t>(purpose)},
        counter_{0, element, draw, chain} {}

  uint64_t Bits() {
    if (left_ == 0) {
      block_ = Scrambled(counter_, key_);
      ++counter_[0];
      left_ = block_.size();
    }
    return block_[block_.size() - left_--];
  }

  // More than 0 and less than 1.
  double Uniform() { return (static_cast<double>(Bits() >> 12) + 0.5) * 0x1p-52; }
  double Exponential() { return -std::log(Uniform()); }
  // Box and Muller's method.
  double Normal() {
    const double radius = std::sqrt(2 * Exponential());
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

 private:
  using Key = std::array<uint64_t, 2>;
  using Block = std::array<uint64_t, 4>;

  static Block Scrambled(Block x, Key key) {
    for (int round = 0; round < 10; ++round) {
      const __uint128_t a = __uint128_t{0xD2E7470EE14C6C93} * x[0];
      const __uint128_t b = __uint128_t{0xCA5A826395121157} * x[2];
      x = {static_cast<uint64_t>(b >> 64) ^ x[1] ^ key[0], static_cast<uint64_t>(b),
           static_cast<uint64_t>(a >> 64) ^ x[3] ^ key[1], static_cast<uint64_t>(a)};
      key = {key[0] + 0x9E3779B97F4A7C15, key[1] + 0xBB67AE8584CAA73B};
    }
    return x;
  }

  Key key_ = {};
  Block counter_ = {};
  Block block_ = {};
  uint64_t left_ = 0;  // Words of `block_` not yet given out.
};

}  // namespace gradport::inference
