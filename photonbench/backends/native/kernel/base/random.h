// The random streams of photons/streams.py. A photon carries no generator state, only its address.
#pragma once

#include "base/numbers.h"

constexpr u32 kSourceStep = 0xFFFFFFFFu;
constexpr u32 kDepthBlock = 0xFFFFFFFFu;
constexpr u32 kSecondDepthBlock = 0xFFFFFFFEu;
constexpr u32 kBranchBlock = 0x80000000u;

struct Words {
  u32 first, second, third, fourth;
};

// The numbers of one photon in one step.
struct Address {
  u64 key, photon;
  u32 step;
};

INLINE Words philox(Address address, u32 block) {
  Words words{u32(address.photon), u32(address.photon >> 32), address.step, block};
  u32 key_low = u32(address.key), key_high = u32(address.key >> 32);
  UNROLL for (int round = 0; round < 10; ++round) {
    const u64 left = u64(0xD2511F53u) * words.first, right = u64(0xCD9E8D57u) * words.third;
    words = {u32(right >> 32) ^ words.second ^ key_low, u32(right), u32(left >> 32) ^ words.fourth ^ key_high,
             u32(left)};
    key_low += 0x9E3779B9u;
    key_high += 0xBB67AE85u;
  }
  return words;
}

// ((word >> 9) + 0.5) / 2^23, exactly: the bits fill the fraction of a float between 1 and 2.
INLINE real uniform_of(u32 word) { return reinterpret_bits<float>(word >> 9 | 0x3F800000u) - (1 - 0x1p-24f); }

// Hands out a step's numbers in order. It computes block 0 at once, where all lanes of a warp still run together.
class Stream {
 public:
  INLINE explicit Stream(Address address) : address_(address), words_(philox(address, 0)) {}

  // Goes on where an earlier stream of the same address stopped.
  INLINE Stream(Address address, u32 drawn) : address_(address), words_(philox(address, drawn / 4)), drawn_(drawn) {
    for (u32 i = 0; i < drawn % 4; ++i) shift();
    left_ = 4 - drawn % 4;
  }

  INLINE real uniform() {
    if (left_ == 0) {
      words_ = philox(address_, drawn_ / 4);
      left_ = 4;
    }
    const u32 word = words_.first;
    shift();
    --left_;
    ++drawn_;
    return uniform_of(word);
  }

  INLINE u32 drawn() const { return drawn_; }
  INLINE Address address() const { return address_; }

 private:
  INLINE void shift() { words_ = {words_.second, words_.third, words_.fourth, 0}; }

  Address address_;
  Words words_;
  u32 drawn_ = 0, left_ = 4;
};
