// The GPU's entry point: a wavefront loop. One block fills a multiprocessor, and stays until all photons are done.
#pragma once

#include "interface/scheduling.h"
#include "launch/pool.h"
#include "launch/screening.h"
#include "transport/stepping.h"

constexpr u32 kSideBytesASlot = kHasBranches || kSuspends ? sizeof(SideState) : 0;

// What the host must know to launch this kernel.
extern "C" {
__device__ BlockShape block_shape = {Pool::kThreads, sizeof(Pool::Memory), Pool::kSlots, kSideBytesASlot};
}

// A row of the input for each lane that wants one; it may lie beyond the last. All lanes must make the call.
INLINE u32 next_row(const Work& work, bool wants) {
  const LaneMask lanes = ballot(wants);
  if (!lanes) return 0;
  return shuffle(lane_id() ? 0 : u32(atomic_add(work.counters + kNextRowCounter, popcount(lanes))), 0) +
         rank_among(lanes);
}

// Moves the stream of each `suspended` photon on to its next promising try. All lanes must make the call.
INLINE void skip_rejected_tries(const Launch& launch, Photon& photon, bool suspended, unsigned char* spare_bytes) {
  const RngCounter counter = photon.counter(launch.work);
  SurfaceProgress progress = photon.progress;
  if constexpr (kSurfaceTraits & kGaussianFacets) {
    screen_facets(launch.optics, counter, progress, suspended && progress.screens_facets, spare_bytes);
  }
  if constexpr (kSurfaceModels >> kLut & 1) {
    const LutScreen screen{launch.optics, progress.screen};
    const bool searching = suspended && progress.screens_lut;
    progress.drawn = screen_together<false>(screen, counter, progress.drawn, searching, spare_bytes).position;
  }
  if (suspended) photon.progress = progress;
}

extern "C" __global__ void __launch_bounds__(Pool::kThreads, 1)
    propagate_photons(const BY_REFERENCE_TO_CONSTANT Launch launch) {
  extern __shared__ int4 pool_memory[];
  const Geometry& geometry = launch.geometry;
  const Work& work = launch.work;
  const u32 used = math::min((u32(work.count) - 1) / gridDim.x + 1, Pool::kSlots);
  Pool pool(*reinterpret_cast<Pool::Memory*>(pool_memory), used);
  const auto side_of = [&](u32 slot) ALWAYS_INLINE {
    return reinterpret_cast<SideState*>(work.scratch) + slot * gridDim.x + blockIdx.x;
  };
  Totals totals;
  DirectHits hits;

  const auto move = [&](Photon& photon, int queue, u32 slot) ALWAYS_INLINE {
    const u32 row = next_row(work, queue == kBirths);
    if (kMostStepsATurn > 0 && queue >= kBoundaries) return queue;  // whole steps serve all queues
    if (queue == kNoQueue || (queue == kBirths && row >= work.count)) return kNoQueue;
    if (queue == kBirths && !initialize_photon(launch, row, photon, totals, hits)) return kBirths;
    if (kHasBranches && queue == kBranches && !start_branch(launch, photon, side_of(slot)->branches, totals, hits)) {
      return empty_queue(photon);
    }
    // A new photon moves at once, unless that would hold up a pass of cheap flights.
    const bool is_new = queue == kBirths || queue == kBranches;
    if (kCostlyKinds > 0 && is_new && flight_queue(geometry, photon) < kCostlyKinds)
      return flight_queue(geometry, photon);
    move_to_event(launch, photon, heading_of(geometry, photon));
    return event_queue(geometry, photon);
  };

  // Ends the step of a photon that has come to its event, unless a rejection loop suspends it.
  const auto act = [&](Photon& photon, int queue, u32 slot, bool resumes) ALWAYS_INLINE {
    StepEnd end = StepEnd::kSuspended;
    bool active = queue >= kBoundaries;
    KEEP_ROLLED for (;; resumes = true) {
      if (resumes) skip_rejected_tries(launch, photon, active, pool.spare_bytes());
      if (active && (resumes || !kSuspends || queue < kNewRoughDielectrics)) {
        const Coords heading = resumes ? Coords{} : heading_of(geometry, photon);
        end = end_step(launch, photon, heading, resumes, *side_of(slot), totals, hits);
      }
      active &= kSuspends && end == StepEnd::kSuspended;
      // Queueing again costs less than going on with most of the lanes idle, or with surfaces of several models.
      if (!resumes && !pool.takes_whole_steps()) break;
      // Whole steps make one try a turn, or all warps would wait for the photon that needs the most.
      if (resumes && pool.takes_whole_steps() && !pool.has_a_warp_for_each()) break;
      const int too_few = pool.is_sparse() ? 0 : 3 * kWarpSize / 8;
      if (!kSuspends || popcount(ballot(active)) <= too_few) break;
    }
    if (queue < kBoundaries) return queue;
    if (end == StepEnd::kAlive) return flight_queue(geometry, photon);
    return active ? surface_queue(photon) : empty_queue(photon);
  };

  // Each stage has one copy of its code, since two might round differently, and results would depend on the batch.
  KEEP_ROLLED for (Stage stage; (stage = pool.next_pass(work)) != kNoStage;) {
    pool.serve([&](Photon& photon, int queue, u32 slot) ALWAYS_INLINE {
      KEEP_ROLLED for (int steps = 1;; ++steps) {
        if (stage == kFlightStage) {
          queue = move(photon, queue, slot);
          if (!pool.takes_whole_steps()) return queue;
          sync_warp();
        }
        queue = act(photon, queue, slot, kSuspends && stage == kSurfaceStage);
        if (steps >= kMostStepsATurn || !pool.has_a_warp_for_each() || !ballot(queue != kNoQueue)) return queue;
      }
    });
  }
  totals.add_to(work.counters);
}
