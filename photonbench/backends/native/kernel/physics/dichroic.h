// A dichroic filter: a measured transmittance by wavelength and whole degree of incidence.
#pragma once

#include "physics/encounter.h"

INLINE real dichroic_transmittance(const Encounter& at, const Light& light) {
  const u32 nodes = u32(at.optics.dichroic_nodes);
  const real* wavelengths = at.optics.dichroic;
  const real wavelength = exact_wavelength(at.optics, light);
  const u32 node = last_at_most(wavelengths, nodes - 1, wavelength);
  const real shorter = load(wavelengths + node), longer = load(wavelengths + node + 1);
  const real* values = wavelengths + (1 + (half_degrees_of(at, light) + 1) / 2) * nodes + node;
  return load(values) + clamp(divide(wavelength - shorter, longer - shorter), 0, 1) * (load(values + 1) - load(values));
}

INLINE Flag meet_dichroic(const Encounter& at, Light& light, Stream& stream) {
  if (stream.uniform() < dichroic_transmittance(at, light)) return kTransmitted;
  if (at.has(kPolished)) {
    reflect(light, at.boundary.normal);
    return kSpikeReflected;
  }
  stream.uniform();  // chooses the way to reflect, but only the unified model has shares, and it reads no table
  deflect(light, lambertian_direction(at.boundary.normal, stream));
  return kDiffuseReflected;
}
