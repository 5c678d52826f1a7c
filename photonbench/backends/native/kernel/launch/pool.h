// Photons that wait in shared memory for a turn of their warp.
#pragma once

#include "launch/warp.h"
#include "transport/photon.h"

enum StepKind { kCheap, kCostly };

// Two stacks that grow towards each other, one for each kind of step. Every lane holds the same copy of this object.
class Pool {
 public:
  static constexpr int kWords = sizeof(Photon) / 4;
  static constexpr int kSlots = kHasCostlyVolumes ? 2 * kLanes : kLanes;
  using Memory = u32[kWords][kSlots];  // word by word, so that lanes use different banks

  INLINE explicit Pool(Memory& memory) : memory_(memory) {}
  INLINE int waiting(StepKind kind) const { return kind == kCheap ? cheap_ : costly_; }

  // The lanes that are `leaving` put their photons away.
  INLINE void park(StepKind kind, bool leaving, const Photon& photon) {
    const Lanes lanes = lanes_where(leaving);
    if (leaving) {
      const Words words = reinterpret_bits<Words>(photon);
      const int at = slot(kind, waiting(kind) + rank_among(lanes));
      UNROLL for (int i = 0; i < kWords; ++i) memory_[i][at] = words.at[i];
    }
    change(kind, count_of(lanes));
    share_writes();
  }

  // The lanes that are `wanting` take photons while there are any. Returns whether this lane got one.
  INLINE bool take(StepKind kind, bool wanting, Photon& photon) {
    const Lanes lanes = lanes_where(wanting);
    const int depth = waiting(kind) - 1 - rank_among(lanes);
    const bool gets = wanting && depth >= 0;
    if (gets) {
      Words words;
      UNROLL for (int i = 0; i < kWords; ++i) words.at[i] = memory_[i][slot(kind, depth)];
      photon = reinterpret_bits<Photon>(words);
    }
    change(kind, -lesser(count_of(lanes), waiting(kind)));
    share_writes();
    return gets;
  }

 private:
  struct Words {
    u32 at[kWords];
  };

  static INLINE int slot(StepKind kind, int depth) { return kind == kCheap ? depth : kSlots - 1 - depth; }
  INLINE void change(StepKind kind, int amount) {
    cheap_ += kind == kCheap ? amount : 0;
    costly_ += kind == kCostly ? amount : 0;
  }

  Memory& memory_;
  int cheap_ = 0, costly_ = 0;
};
