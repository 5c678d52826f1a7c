// The lanes of a warp screen the tries of their rejection loops together; see physics/rejection.h.
//
// A loop that accepts one try in ten would keep a warp for about forty, with few lanes at work. Here the lanes that
// have found their try join those that have not: each search gets an equal group, and each lane of it a chunk of the
// stream.
#pragma once

#include "launch/warp.h"
#include "physics/facets.h"

INLINE RngCounter shuffle(RngCounter counter, int lane) {
  counter.photon = shuffle(counter.photon, lane);
  counter.step = shuffle(counter.step, lane);
  if (!counter.has_round_keys) counter.key = shuffle(counter.key, lane);
  return counter;
}

// A try that has passed its screen.
template <int kWords>
struct Candidate {
  u32 position;       // in the stream
  u32 words[kWords];  // only with kGivesWords
};

// For a `searching` lane: the first try from `position` on that passes its screen.
// `owners` is shared memory of the warp's own, a byte for each lane. All lanes must make the call.
template <bool kGivesWords, class Screen>
INLINE auto screen_together(Screen screen, RngCounter counter, u32 position, bool searching, unsigned char* owners) {
  // A chunk holds the last words of four tries. The first of them may begin in the chunk before.
  constexpr int kWords = Screen::kWords, kBlocks = kWords, kTries = 4, kCarried = kWords - 1;
  u32 block = position / 4, carried[kCarried] = {};
  Candidate<kWords> candidate{position, {}};
  KEEP_ROLLED for (LaneMask searches; (searches = ballot(searching));) {
    const int count = popcount(searches), shift = kLogWarpSize - ceil_log2(count), group = 1 << shift;
    const int rank = rank_among(searches), member = lane_id() & (group - 1);
    if (searching) owners[rank] = lane_id();
    sync_warp();
    const int owner = owners[math::min(lane_id() >> shift, count - 1)];
    sync_warp();

    Screen shared = screen;
    shared.parameter = shuffle(screen.parameter, owner);
    const RngCounter stream = shuffle(counter, owner);
    const u32 first_block = shuffle(block, owner) + member * kBlocks, first_try = shuffle(candidate.position, owner);
    u32 words[kCarried + 4 * kBlocks];
    UNROLL for (int i = 0; i < kBlocks; ++i) {
      const Words four = philox(stream, first_block + i);
      u32* to = words + kCarried + 4 * i;
      to[0] = four.first, to[1] = four.second, to[2] = four.third, to[3] = four.fourth;
    }
    UNROLL for (int i = 0; i < kCarried; ++i) {
      const u32 of_owner = shuffle(carried[i], owner);
      const u32 of_neighbour = shuffle(words[4 * kBlocks + i], (lane_id() - 1) & (kWarpSize - 1));
      words[i] = member ? of_neighbour : of_owner;
    }

    const u32 phase = (first_try + kCarried - 4 * (first_block - member * kBlocks)) % kWords;
    const int start = int(4 * first_block + phase) - kCarried, end = start + kTries * kWords;
    int found = end;
    u32 passed[kWords] = {};
    UNROLL for (int tried = kTries - 1; tried >= 0; --tried) {
      u32 own[kWords];
      UNROLL for (int i = 0; i < kWords; ++i) {
        own[i] = words[tried * kWords + i];
        UNROLL for (u32 later = 1; later < kWords; ++later) {
          own[i] = phase == later ? words[tried * kWords + i + later] : own[i];
        }
      }
      const int at = start + tried * kWords;
      const bool passes = shared.passes(own) & (at >= int(first_try));
      found = passes ? at : found;
      UNROLL for (int i = 0; i < kWords; ++i) passed[i] = passes ? own[i] : passed[i];
    }

    const int leader = (rank << shift) & (kWarpSize - 1), winner = lowest_lane(ballot(found < end) >> leader);
    const int last = leader + math::min(winner, group - 1);
    Candidate<kWords> reached{shuffle(u32(found), last), {}};
    if constexpr (kGivesWords) {
      UNROLL for (int i = 0; i < kWords; ++i) reached.words[i] = shuffle(passed[i], last);
    }
    UNROLL for (int i = 0; i < kCarried; ++i) carried[i] = shuffle(words[4 * kBlocks + i], last);
    if (searching) candidate = reached;
    block += group * kBlocks;
    searching &= (winner >= group) & (candidate.position < kMaxDraws);
  }
  return candidate;
}

// Moves each `searching` lane on to its next promising try for a facet, and past a first facet that is sure to be
// accepted; see safe_tilt_of. All lanes must make the call.
INLINE void screen_facets(const Optics& optics, RngCounter counter, SurfaceProgress& progress, bool searching,
                          unsigned char* owners) {
  const FacetScreen screen{optics, reinterpret_bits<float>(progress.screen)};
  KEEP_ROLLED while (ballot(searching)) {
    const Candidate<2> candidate = screen_together<true>(screen, counter, progress.drawn, searching, owners);
    if (!searching) continue;
    searching = progress.facets == 0 && screen.accepts_below(progress.safe_tilt / 16.f, candidate.words);
    progress.facets |= searching;
    progress.drawn = candidate.position + 3 * searching;  // with the azimuth
  }
}
