// The straight flight between two interactions.
#pragma once

#include "physics/light.h"

struct Flight {
  real distance;  // to the first process in the bulk; kHuge if none acts
  Process process;
  real lengths[kSlots];
  real speed;
};

INLINE Flight plan_flight(const Optics& optics, const Light& light, int material) {
  const Properties medium = medium_row(optics, material, light.energy());
  const Properties pace = kKeepsSpeed ? medium_row(optics, light.speed_material, light.energy()) : medium;
  Flight flight{kHuge, kNoProcess, {}, magnitude(pace[kSpeedColumn])};
  UNROLL for (int process = kAbsorption; process <= kWls2; ++process) {
    if (!scene_has(process)) continue;
    const int slot = slot_of(process);
    flight.lengths[slot] = medium[slot];
    const real distance = light.depths[slot] * flight.lengths[slot];
    flight.process = distance < flight.distance ? Process(process) : flight.process;
    flight.distance = lesser(distance, flight.distance);
  }
  return flight;
}

INLINE void travel(Light& light, const Flight& flight, real distance) {
  // Rounding must not use a depth up, or its process would act even in a material that lacks it.
  constexpr real kLeastDepth = real(kSingle ? 1e-7 : 1e-16);
  light.time += divide(distance, flight.speed);
  UNROLL for (int slot = 0; slot < kProcessCount; ++slot) {
    light.depths[slot] = greater(light.depths[slot] - divide(distance, flight.lengths[slot]), kLeastDepth);
  }
}
