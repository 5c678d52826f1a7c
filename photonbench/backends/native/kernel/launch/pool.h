// The photons of one block. Each has a slot, which waits in a queue. In a pass, all warps serve the queues of one stage
// together, in turns of one photon for each lane.
#pragma once

#include "launch/queues.h"
#include "launch/warp.h"

// More threads hide more latency, but share the same 65,536 registers: 768 have 80 each, and 384 have 168.
constexpr bool kIsLargeKernel = kInterprets || kHasMeshes || (kSuspends && kHasRotations);
constexpr bool kIsSmallKernel =
    !(kIsLargeKernel || kSuspends || kHasTrees || kHasRotations || kHasBranches || kScoredParameters || kLogsSteps);
constexpr u32 kMaxBlockThreads = kIsLargeKernel ? 384 : kIsSmallKernel ? 768 : 512;
// What the pool leaves of 256 kB is the first-level cache, which a small kernel hardly needs.
constexpr u32 kPoolBytes = kIsSmallKernel || kSharedBytes < 195 * 1024 ? kSharedBytes : 195 * 1024;
// For the last few photons. More would slow a full pool by up to 5% in the smallest and the largest kernels.
constexpr int kMostStepsATurn = kIsLargeKernel ? 0 : kIsSmallKernel ? 1 : 64;

// All threads of the block must make each call.
class Pool {
  // An odd number of words, so that neighbours start in different banks.
  struct Slot {
    alignas(Photon) unsigned char bytes[(sizeof(Photon) / alignof(Photon) | 1) * alignof(Photon)];
  };

  // A ticket is a place in a queue, times kQueues, plus that queue.
  static constexpr u32 kNoTicket = ~0u;
  static constexpr u32 kRoom = kPoolBytes - 12 * kQueues - kMaxBlockThreads - 64;

 public:
  static constexpr u32 kSlots = kRoom / (sizeof(Slot) + sizeof(u32) + sizeof(short)) / kWarpSize * kWarpSize;
  static constexpr u32 kThreads = kSlots < kMaxBlockThreads ? kSlots : kMaxBlockThreads;
  static constexpr u32 kWarps = kThreads / kWarpSize;

  struct Memory {
    Slot slots[kSlots];
    u32 tickets[kSlots];                  // by slot
    unsigned short order[kSlots];         // the slots of this pass, queue by queue
    alignas(16) u32 lengths[2][kQueues];  // one is read while the other is reset
    u32 starts[kQueues];                  // the sums of the lengths before each
    u32 count, taken;                     // of `order`
    u32 width;                            // the lanes that get a photon in a turn
    bool is_stopped;
    unsigned char spare[kThreads];
  };
  static_assert(kSlots > 0 && sizeof(Memory) <= kPoolBytes, "the launch gives no more");

  // `used` slots start in the queue of births.
  INLINE Pool(Memory& memory, u32 used) : memory_(memory) {
    EXPECT(used <= kSlots);
    for (u32 slot = threadIdx.x; slot < kSlots; slot += kThreads) {
      memory_.tickets[slot] = slot < used ? slot * kQueues + kBirths : kNoTicket;
    }
    for (u32 queue = threadIdx.x; queue < kQueues; queue += kThreads) {
      memory_.lengths[0][queue] = queue == kBirths ? used : 0;
    }
    if (threadIdx.x == 0) memory_.is_stopped = false;
  }

  // Waits for the last pass to end, and starts one of the stage with the most photons. kNoStage when none is left.
  INLINE Stage next_pass(const Work& work) {
    __syncthreads();
    sum_lengths();
    const u32* starts = memory_.starts;
    const u32 flights_end = starts[kBoundaries], all = starts[kQueues - 1];
    const u32 events_end = kSuspends ? starts[kNewRoughDielectrics] : all;
    if (all == 0 || memory_.is_stopped) return kNoStage;

    Stage stage = kFlightStage;
    u32 start = costly_flights_wait(starts[kCostlyKinds], flights_end) ? starts[kCostlyKinds] : 0, end = flights_end;
    if (events_end - flights_end > end - start) stage = kEventStage, start = flights_end, end = events_end;
    if (kSuspends && all - events_end > end - start) stage = kSurfaceStage, start = events_end, end = all;
    if (takes_whole_steps()) stage = kFlightStage, start = 0, end = all;
    sort_slots(start, end);

    constexpr u32 kPassesBetweenPolls = 256;
    if (++passes_ % kPassesBetweenPolls == 0 && threadIdx.x == 0) memory_.is_stopped = is_stopped(work);
    return stage;
  }

  // Calls turn(photon, queue, slot) for each slot of the pass, and puts the slot in the queue that it returns.
  // kNoQueue drops it. The lanes of a warp make that call together; those that are left over get kNoQueue.
  template <class Turn>
  INLINE void serve(Turn turn) {
    KEEP_ROLLED for (u32 first = warp_id() * memory_.width; first < memory_.count;) {
      const bool has_slot = lane_id() < memory_.width && first + lane_id() < memory_.count;
      const u32 slot = has_slot ? memory_.order[first + lane_id()] : 0;
      const int queue = has_slot ? memory_.tickets[slot] % kQueues : kNoQueue;
      const int next = turn(reinterpret_cast<Photon&>(memory_.slots[slot]), queue, slot);
      if (has_slot) {
        memory_.tickets[slot] =
            next == kNoQueue ? kNoTicket : atomicAdd(&memory_.lengths[passes_ % 2][next], 1) * kQueues + next;
      }
      first = shuffle(lane_id() ? 0 : atomicAdd(&memory_.taken, u32(kWarpSize)), 0);
    }
  }

  // Whether so few photons are left that most lanes idle in any case.
  INLINE bool is_sparse() const { return memory_.width < kWarpSize / 2; }

  // With few photons for each warp, stages gain less than their passes cost. A pass then serves all queues with a whole
  // step, and with one photon for each warp with several, so that warps seldom wait for each other. Both read shared
  // memory: with a copy in a register, the compiler no longer knows that a warp's lanes stay together.
  INLINE bool takes_whole_steps() const { return kMostStepsATurn > 0 && memory_.starts[kQueues - 1] <= 8 * kWarps; }
  INLINE bool has_a_warp_for_each() const { return memory_.starts[kQueues - 1] <= kWarps; }

  // A byte for each lane of this warp.
  INLINE unsigned char* spare_bytes() const { return memory_.spare + threadIdx.x / kWarpSize * kWarpSize; }

 private:
  // A pass lasts as long as its longest turn, so costly flights wait until they can keep most warps busy, or until few
  // others are left. They take about 3 times as long as others, and 15 times where the daughters are large solids.
  static INLINE bool costly_flights_wait(u32 costly, u32 flights) {
    if (kCostlyKinds == 0) return false;
    return kInterprets ? 5 * costly < 4 * flights && 6 * flights > kSlots
                       : 2 * costly < flights && 2 * flights > kSlots;
  }

  // Every warp writes the same sums, which saves a barrier.
  INLINE void sum_lengths() {
    constexpr int kEach = kQueues / kWarpSize;
    u32 sums[kEach], sum = 0;
    UNROLL for (int i = 0; i < kEach; ++i) {
      sums[i] = sum;
      sum += memory_.lengths[passes_ % 2][kEach * lane_id() + i];
    }
    const u32 earlier = inclusive_scan(sum) - sum;
    UNROLL for (int i = 0; i < kEach; ++i) memory_.starts[kEach * lane_id() + i] = earlier + sums[i];
    sync_warp();
  }

  // With all queues end to end, moves the slots from `start` to `end` into `order`.
  INLINE void sort_slots(u32 start, u32 end) {
    const u32 count = end - start;
    UNROLL for (u32 first = 0; first < kSlots; first += kThreads) {
      const u32 slot = first + threadIdx.x, ticket = slot < kSlots ? memory_.tickets[slot] : kNoTicket;
      const u32 place = memory_.starts[ticket % kQueues] + ticket / kQueues - start;
      if (place < count) memory_.order[place] = slot;
    }
    KEEP_ROLLED for (u32 queue = threadIdx.x; queue < kQueues; queue += kThreads) {
      const bool is_served = memory_.starts[queue] - start < count;
      memory_.lengths[~passes_ % 2][queue] = is_served ? 0 : memory_.lengths[passes_ % 2][queue];
    }
    if (threadIdx.x == kThreads - 1) {
      memory_.count = count;
      memory_.taken = kThreads;  // each warp starts with its own threads' places
      // Few photons are spread over the warps, since a turn takes as long as its lanes' different paths together.
      memory_.width = math::min(u32(kWarpSize), (count - 1) / kWarps + 1);
    }
    __syncthreads();
  }

  Memory& memory_;
  u32 passes_ = 0;
};
