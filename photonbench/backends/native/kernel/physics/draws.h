// A step's numbers several at a time, for loops that reject. A try then has one place that computes a Philox block,
// which the lanes of a warp share however many numbers each has drawn.
#pragma once

#include "base/random.h"

constexpr int kMostTries = 2048;  // bounds every loop that accepts 5% of its tries or more

template <int kCount>
struct Numbers {
  u32 words[kCount];

  INLINE real operator[](int index) const { return uniform_of(words[index]); }
  INLINE real signed_unit(int index) const { return 2 * (*this)[index] - 1; }

  // floor(number * count), without rounding.
  INLINE u32 choice(int index, u32 count) const { return u32(u64(words[index] >> 8 | 1) * count >> 24); }
};

class Draws {
 public:
  // Goes on from where `stream` stands.
  INLINE explicit Draws(const Stream& stream)
      : address_(stream.address()),
        newest_(philox(address_, stream.drawn() / 4)),
        used_(stream.drawn()),
        computed_(used_ / 4 * 4 + 4) {}

  // The next numbers. All of them, or all but the last, must be used before the next look.
  template <int kCount>
  INLINE Numbers<kCount> look() {
    static_assert(kCount <= 5, "the numbers must lie in two blocks");
    Words older = newest_;
    KEEP_ROLLED while (used_ + kCount > computed_) {
      older = newest_;
      newest_ = philox(address_, computed_ / 4);
      computed_ += 4;
      if constexpr (kCount < 5) break;
    }
    const u32 both[] = {older.first,   older.second,   older.third,   older.fourth,
                        newest_.first, newest_.second, newest_.third, newest_.fourth};
    // The first number is one of four words. Two rounds of selects find it, and keep the words in registers.
    constexpr int kEarliest = 5 - kCount;
    const u32 offset = used_ + 8 - computed_ - kEarliest;
    u32 nearer[kCount + 1];
    UNROLL for (int i = 0; i <= kCount; ++i) nearer[i] = offset & 2 ? both[kEarliest + i + 2] : both[kEarliest + i];
    Numbers<kCount> numbers;
    UNROLL for (int i = 0; i < kCount; ++i) numbers.words[i] = offset & 1 ? nearer[i + 1] : nearer[i];
    return numbers;
  }

  INLINE void use(u32 count) { used_ += count; }

  template <int kCount>
  INLINE Numbers<kCount> take() {
    const Numbers<kCount> numbers = look<kCount>();
    use(kCount);
    return numbers;
  }

  INLINE real uniform() { return take<1>()[0]; }

  // The stream that goes on from here. It costs nothing unless it is drawn from.
  INLINE Stream rest() const { return Stream(address_, used_); }

 private:
  Address address_;
  Words newest_;
  u32 used_, computed_;
};
