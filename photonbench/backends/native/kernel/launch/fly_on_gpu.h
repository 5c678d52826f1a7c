// The GPU's entry point. Warps stay until all photons are done, and a lane whose photon has ended takes another.
#pragma once

#include "launch/pool.h"
#include "transport/life.h"

// A warp is as slow as its slowest lane. So each of its turns does one kind of work on all lanes: costly steps, cheap
// steps or births. Photons wait in the pool until their kind can fill the warp.
//
// Births happen only when neither kind can, so at most 2 (kLanes - 1) photons wait then. Later turns take a full warp
// out of the pool before they put one in, which keeps that bound.
INLINE void fly_in_company(const Launch& launch, Totals& totals, DirectHits& hits) {
  __shared__ Pool::Memory memory[kBlockThreads / kLanes];
  Pool pool(memory[threadIdx.x / kLanes]);
  Branches<kHasBranches> no_branches;
  Photon photon{};
  bool flying = false, rows_left = true;
  KEEP_ROLLED for (;;) {
    const bool is_costly = kHasCostlyVolumes && flying && load(launch.geometry.volumes + photon.place.volume).costly;
    const bool is_cheap = flying && !is_costly;
    const int costly = kHasCostlyVolumes ? count_of(lanes_where(is_costly)) + pool.waiting(kCostly) : 0;
    const int cheap = count_of(lanes_where(is_cheap)) + pool.waiting(kCheap);

    if (rows_left && costly < kLanes && cheap < kLanes) {
      pool.park(kCheap, is_cheap, photon);
      if (kHasCostlyVolumes) pool.park(kCostly, is_costly, photon);
      const u32 first = from_first_lane(own_lane() == 0 ? u32(atomic_add(launch.work.counters + kNextRow, kLanes)) : 0);
      rows_left = first + kLanes < launch.work.count;
      flying = first + own_lane() < launch.work.count && give_birth(launch, first + own_lane(), photon, totals, hits);
      continue;
    }
    if (costly + cheap == 0) return;

    const StepKind turn = kHasCostlyVolumes && (costly >= kLanes || cheap == 0) ? kCostly : kCheap;
    const bool stays = turn == kCostly ? is_costly : is_cheap, leaves = flying && !stays;
    const Photon leaver = photon;
    flying = pool.take(turn, !stays, photon) || stays;
    if (kHasCostlyVolumes) pool.park(turn == kCostly ? kCheap : kCostly, leaves, leaver);
    if (flying) flying = take_step(launch, photon, no_branches, totals, hits);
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
