// What the physics knows of a photon in flight.
#pragma once

#include "base/elementary.h"
#include "base/flags.h"
#include "base/random.h"
#include "physics/tables.h"

// A process that the scene has gets a slot: its place among a photon's depths, and the column of its length.
// Slots are template arguments, since one index that is not a constant would move the whole photon out of registers.
template <int kProcess>
constexpr bool kSceneHas = kProcesses >> kProcess & 1;
template <int kProcess>
constexpr int kSlotOf = kSlotOf<kProcess - 1> + kSceneHas<kProcess - 1>;
template <>
constexpr int kSlotOf<kAbsorption> = 0;
constexpr int kSlots = kSlotOf<kBoundary> ? kSlotOf<kBoundary> : 1;

struct Light {
  Vec direction, polarization;  // unit vectors in the world's frame
  real time;
  real depths[kSlots];  // what is left of each, in mean free paths
  real fraction;        // with `bin`, the energy
  u32 bin;
  float wavelength;    // for the outputs, which hold no more digits
  int speed_material;  // whose speed the next step has, which Geant4 does not always change with the volume

  INLINE Energy energy() const { return {fraction, bin}; }
};

INLINE real wavelength_of(const Light& light) { return light.wavelength; }

// In nm, with all the digits of the working precision also after a shift.
INLINE real exact_wavelength(const Optics& optics, const Light& light) {
  return divide(kPlanckTimesLightSpeed, electronvolts(optics, light.energy()));
}

INLINE void set_energy(const Optics& optics, Light& light, real value) {
  const Energy energy = energy_in_grid(optics, value);
  light.fraction = energy.fraction;
  light.bin = energy.bin;
}

INLINE real depth_of(u32 word) { return -logarithm(uniform_of(word)); }

template <Process kProcess>
INLINE void set_depth(Light& light, real depth) {
  if constexpr (kSceneHas<kProcess>) light.depths[kSlotOf<kProcess>] = depth;
}

INLINE void draw_depths(Light& light, Address address) {
  const Words words = philox(address, kDepthBlock);
  set_depth<kAbsorption>(light, depth_of(words.first));
  set_depth<kRayleigh>(light, depth_of(words.second));
  set_depth<kMie>(light, depth_of(words.third));
  set_depth<kWls>(light, depth_of(words.fourth));
  set_depth<kWls2>(light, depth_of(philox(address, kSecondDepthBlock).first));
}

INLINE Light born(const Optics& optics, Vec direction, Vec polarization, real time, real wavelength, int material,
                  Address address) {
  Light light{direction, polarization, time, {}, 0, 0, float(wavelength), material};
  set_energy(optics, light, divide(kPlanckTimesLightSpeed, wavelength));
  draw_depths(light, address);
  return light;
}
