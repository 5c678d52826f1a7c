// The program that finds each step's material and draws its numbers of photons, always in double precision.
#pragma once

#include "navigation/locate.h"
#include "sources/yields.h"

using Task = CountingTask;

INLINE i64 material_at_middle(const Task& task, const ParticleStep& step) {
  const int volume = volume_at(task.geometry, 0.5 * (step.start + step.end) + task.shift);
  return volume < 0 ? -1 : task.sources.materials[volume];
}

INLINE void run_task(const Task& task, i64 index) {
  const u32 place = u32(index) % u32(task.block.size);
  const ParticleStep& step = task.block.steps[place];
  StepCounts counts{{0, 0}, kHasGeometry ? material_at_middle(task, step) : task.block.materials[place]};
  if (counts.material >= 0) {
    const SourceMedium& medium = task.sources.media[counts.material];
    const RngCounter rng{task.seed, task.first_id, kSourceStep};
    const u32 block = kCountBlock + 2 * u32(task.first_step + index);
    if (task.processes[0]) {
      counts.photons[0] = sample_count(mean_cherenkov_photons(task.sources, medium, step), 16, 1, rng, block);
    }
    if (task.processes[1]) {
      const real mean = mean_scintillation_photons(task.sources, counts.material, step);
      counts.photons[1] = mean != mean ? -1 : sample_count(mean, 10, medium.resolution_scale, rng, block + 1);
    }
  }
  task.counts[index] = counts;
}

#include "launch/for_each.h"
