// Photons that wait in shared memory for a turn of their warp.
#pragma once

#include "launch/warp.h"
#include "transport/photon.h"

// What a lane, or a slot of the pool, needs next. One without a photon needs a birth.
enum Need : int { kBirth, kCheapFlight, kBulkEvent, kBoundaryEvent, kCostlyFlight };
constexpr int kNeeds = kHasCostlyVolumes ? 5 : 4;

// Lanes and slots only ever swap, so the pool cannot overflow. Every lane holds the same copy of this object.
class Pool {
 public:
  static constexpr int kWords = sizeof(Photon) / 4, kPlaces = 2 * kLanes;
  struct Memory {
    u32 words[kWords][kPlaces];            // word by word, so that lanes use different banks
    unsigned char slots[kNeeds][kPlaces];  // a stack for each need
  };

  INLINE explicit Pool(Memory& memory) : memory_(memory) {
    for (int slot = own_lane(); slot < kPlaces; slot += kLanes) memory_.slots[kBirth][slot] = slot;
    share_writes();
  }

  // Picks the commonest need, and swaps photons that have it into as many lanes as it can. Updates `need` and
  // `photon` of those lanes. Returns kBirth when `may_give_birth` is false only if no photon is left.
  INLINE Need gather(Need& need, Photon& photon, bool may_give_birth) {
    Lanes lanes[kNeeds];
    int turn = kBirth, most = 0, in_pool = 0;
    UNROLL for (int each = kBirth; each < kNeeds; ++each) {
      lanes[each] = lanes_where(need == each);
      const int count = count_of(lanes[each]) + waiting_[each];
      if (count > most && (each != kBirth || may_give_birth)) turn = each, most = count, in_pool = waiting_[each];
    }

    const int depth = in_pool - 1 - rank_among(lanes_where(need != turn));
    const bool swaps = need != turn && depth >= 0;
    const Lanes swapping = lanes_where(swaps);
    Lanes alike = 0;  // the swapping lanes with this one's need
    int top = 0;
    UNROLL for (int each = kBirth; each < kNeeds; ++each) {
      if (need == each) alike = lanes[each] & swapping, top = waiting_[each];
      waiting_[each] += each == turn ? -count_of(swapping) : count_of(lanes[each] & swapping);
    }
    if (swaps) {
      const int slot = memory_.slots[turn][depth];
      memory_.slots[need][top + rank_among(alike)] = slot;
      swap(photon, slot);
      need = Need(turn);
    }
    share_writes();
    return Need(turn);
  }

 private:
  INLINE void swap(Photon& photon, int slot) {
    struct Words {
      u32 at[kWords];
    } words = reinterpret_bits<Words>(photon);
    UNROLL for (int i = 0; i < kWords; ++i) {
      const u32 incoming = memory_.words[i][slot];
      memory_.words[i][slot] = words.at[i];
      words.at[i] = incoming;
    }
    photon = reinterpret_bits<Photon>(words);
  }

  Memory& memory_;
  int waiting_[kNeeds] = {kPlaces};
};
