// Geant4's optical physics, draw for draw. This is all that transport needs:
//
//   light.h     born, draw_depths, wavelength_of
//   flight.h    plan_flight, travel
//   wls.h       count_emitted, emit_next
//   boundary.h  meet_boundary
//   here        scatter
#pragma once

#include "physics/boundary.h"
#include "physics/flight.h"
#include "physics/mie.h"
#include "physics/rayleigh.h"
#include "physics/wls.h"

// Rayleigh or Mie scattering. The process's new depth belongs to the next step.
INLINE void scatter(const Optics& optics, Light& light, Process process, int material, Stream& stream) {
  const bool rayleigh = !kSceneHas<kMie> || (kSceneHas<kRayleigh> && process == kRayleigh);
  if (rayleigh) {
    scatter_rayleigh(light, stream);
  } else {
    scatter_mie(optics, light, material, stream);
  }
  Address next = stream.address();
  ++next.step;
  const Words words = philox(next, kDepthBlock);
  const real depth = depth_of(rayleigh ? words.second : words.third);
  if (rayleigh) {
    set_depth<kRayleigh>(light, depth);
  } else {
    set_depth<kMie>(light, depth);
  }
  light.speed_material = material;
}
