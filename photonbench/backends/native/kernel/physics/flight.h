// The straight flight between two interactions.
#pragma once

#include "physics/light.h"

struct Flight {
  real distance;  // to the first process in the bulk; kHuge if none acts
  Process process;
  real lengths[kSlots];
  real speed;
};

// Lets this process and all later ones compete for the end of the flight.
template <int kProcess>
INLINE void shorten(Flight& flight, const Light& light, Properties medium) {
  if constexpr (kSceneHas<kProcess>) {
    constexpr int kSlot = kSlotOf<kProcess>;
    flight.lengths[kSlot] = medium[kSlot];
    const real distance = light.depths[kSlot] * flight.lengths[kSlot];
    flight.process = Process(either(distance < flight.distance, kProcess, flight.process));
    flight.distance = lesser(distance, flight.distance);
  }
  if constexpr (kProcess < kWls2) shorten<kProcess + 1>(flight, light, medium);
}

INLINE Flight plan_flight(const Optics& optics, const Light& light, int material) {
  const Properties medium = medium_row(optics, material, light.energy());
  const Properties pace = medium_row(optics, light.speed_material, light.energy());
  Flight flight{kHuge, kNoProcess, {}, magnitude(pace[kSpeedColumn])};
  shorten<kAbsorption>(flight, light, medium);
  return flight;
}

template <int kSlot>
INLINE void use_depths_from(Light& light, const Flight& flight, real distance) {
  // Rounding must not use a depth up, or its process would act even in a material that lacks it.
  constexpr real kLeastDepth = real(1e-16);
  if constexpr (kSlot < kSlotOf<kBoundary>) {
    light.depths[kSlot] = greater(light.depths[kSlot] - divide(distance, flight.lengths[kSlot]), kLeastDepth);
    use_depths_from<kSlot + 1>(light, flight, distance);
  }
}

INLINE void travel(Light& light, const Flight& flight, real distance) {
  light.time += divide(distance, flight.speed);
  use_depths_from<0>(light, flight, distance);
}
