// The GPU's entry point. Warps stay until all photons are done, and a lane whose photon has ended takes another.
#pragma once

#include "launch/pool.h"
#include "transport/life.h"

INLINE Need need_of(const Geometry& geometry, const Photon& photon) {
  if (photon.event.process != kNoProcess) return photon.event.process == kBoundary ? kBoundaryEvent : kBulkEvent;
  return kHasCostlyVolumes && load(geometry.volumes + photon.place.volume).costly ? kCostlyFlight : kCheapFlight;
}

// A warp is as slow as its slowest lane. So each of its turns does one kind of work, on as many lanes as it can fill.
INLINE void fly_in_company(const Launch& launch, Totals& totals, DirectHits& hits) {
  __shared__ Pool::Memory memory[kBlockThreads / kLanes];
  Pool pool(memory[threadIdx.x / kLanes]);
  Branches<kHasBranches> no_branches;
  Photon photon{};
  Need need = kBirth;
  KEEP_ROLLED for (bool rows_left = true;;) {
    const Need turn = pool.gather(need, photon, rows_left);
    const bool takes_part = need == turn;
    bool flying = false;
    if (turn != kBirth) {
      if (takes_part) flying = take_step<true>(launch, photon, no_branches, totals, hits);
    } else if (rows_left) {
      const Lanes lanes = lanes_where(takes_part);
      const u32 first =
          from_first_lane(own_lane() ? 0 : u32(atomic_add(launch.work.counters + kNextRow, count_of(lanes))));
      const u32 row = first + rank_among(lanes);
      rows_left = first + count_of(lanes) < launch.work.count;
      if (takes_part && row < launch.work.count) flying = give_birth(launch, row, photon, totals, hits);
    } else {
      return;
    }
    if (takes_part) need = flying ? need_of(launch.geometry, photon) : kBirth;
  }
}

extern "C" __global__ void __launch_bounds__(kBlockThreads, kBlocksAtOnce)
    fly_photons(const BY_REFERENCE_TO_CONSTANT Launch launch) {
  Totals totals;
  DirectHits hits;
  // Branches wait on their own lane's stack, so their photons cannot change lanes.
  if constexpr (kHasBranches) {
    fly_in_turn(launch, totals, hits, [&]() { return atomic_add(launch.work.counters + kNextRow, 1); });
  } else {
    fly_in_company(launch, totals, hits);
  }
  totals.add_to(launch.work.counters);
}
