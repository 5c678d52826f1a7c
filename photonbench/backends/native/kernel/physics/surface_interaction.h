// A photon at a boundary, and the outcomes that several surface models share.
#pragma once

#include "physics/directions.h"
#include "physics/optical_state.h"

struct Boundary {
  Vec normal;  // a unit vector, pointing back against the photon
  int near_material, far_material;
  int surface;                // -1 for none
  real complex_reflectivity;  // set by the interaction, where a complex index decides it
};

// A model with a rejection loop may return kSuspended between two tries, and is then called again. That lets a GPU
// regroup its photons, whose loops differ widely in length.
constexpr Flag kSuspended = Flag(0);
constexpr bool kSuspends = kSurfaceModels & (1 << kRoughDielectric | 1 << kRoughMetal | 1 << kLut);

// How far a suspended interaction has come.
struct SurfaceProgress {
  u32 drawn;                     // numbers of the step's stream
  u32 screen;                    // the bits of its screen's parameter; see rejection.h
  unsigned short facets : 12;    // met so far, up to kMaxRejections
  unsigned short safe_tilt : 4;  // in 16ths of a radian; see safe_tilt_of
  unsigned char paint_bounces;
  bool is_dielectric : 1;
  bool screens_facets : 1, screens_lut : 1;
  bool beyond : 1;       // on the far side of the mean surface
  bool diffuses : 1;     // see roughness_diffuses
  bool skips_paint : 1;  // after some refractions Geant4 loses track of the sides, and back paint leaks
};

struct SurfaceInteraction {
  const Optics& optics;
  Boundary boundary;
  int model, traits, first_measured;
  Properties near, far, surface;
  real reflectivity;  // the table's, unless a complex index sets it

  // Both are false at compile time if no surface of the scene has the model or trait, which drops its code.
  INLINE bool is(Model wanted) const { return (kSurfaceModels >> wanted & 1) && model == wanted; }
  INLINE bool has(SurfaceTrait trait) const { return traits & trait & kSurfaceTraits; }

  INLINE real spread() const { return load(&optics.surfaces[boundary.surface].spread); }
  INLINE real roughness() const { return load(&optics.surfaces[boundary.surface].roughness); }
  INLINE real thickness() const { return load(&optics.surfaces[boundary.surface].thickness); }
};

// A bare boundary is a smooth dielectric with the first rows, which hold the defaults.
INLINE SurfaceInteraction interaction_of(const Optics& optics, const Boundary& boundary, Energy energy) {
  const bool bare = !kHasSurfaces || boundary.surface < 0;
  const SurfaceRecord record = bare ? SurfaceRecord{kSmoothDielectric} : load(optics.surfaces + boundary.surface);
  const Properties surface = surface_row(optics, record.first_row, energy);
  return {optics,
          boundary,
          record.model,
          record.traits,
          record.first_measured,
          medium_row(optics, boundary.near_material, energy),
          medium_row(optics, boundary.far_material, energy),
          surface,
          kHasSurfaces ? surface[kReflectivityColumn] : 1};
}

// An absorbed photon is detected if u < EFFICIENCY.
INLINE Flag absorb(const SurfaceInteraction& at, RngStream& stream) {
  return stream.uniform() < at.surface[kEfficiencyColumn] ? kDetected : kSurfaceAbsorbed;
}

// The photon takes the far medium's speed, if that has one and the photon heads there. A model that returns
// kTransmitted without this call leaves it the old speed for a step, as Geant4 does.
INLINE Flag transmit(const SurfaceInteraction& at, OpticalState& state) {
  if (at.far[kSpeedColumn] > 0 && dot(state.direction, at.boundary.normal) < 0) {
    state.speed_material = at.boundary.far_material;
  }
  return kTransmitted;
}

// The number that chooses between reflection, transmission and absorption.
INLINE real draw_against_reflectivity(const SurfaceInteraction& at, OpticalState& state, RngStream& stream) {
  const real number = stream.uniform();
  state.score_draw(at.optics, at.boundary.surface, state.energy(), number, at.reflectivity,
                   at.surface[kTransmittanceColumn]);
  return number;
}

// For u > R: the photon is absorbed if u > R + T, and otherwise passes straight on.
INLINE Flag absorb_or_transmit(const SurfaceInteraction& at, OpticalState& state, real number, RngStream& stream) {
  return number > at.reflectivity + at.surface[kTransmittanceColumn] ? absorb(at, stream) : transmit(at, state);
}

// k' = k - 2 (k . N) N and e' = -e + 2 (e . N) N.
INLINE void reflect(OpticalState& state, Vec facet) {
  state.direction = mirrored(state.direction, facet);
  state.polarization = -mirrored(state.polarization, facet);
}

// k' = -k and e' = -e.
INLINE void backscatter(OpticalState& state) {
  state.direction = -state.direction;
  state.polarization = -state.polarization;
}

// As `reflect`, at the facet N = unit(k' - k) that sends the photon along `direction`.
INLINE void reflect_into(OpticalState& state, Vec direction) {
  const Vec change = direction - state.direction;
  const real squared = dot(change, change);
  if (squared > square(kEpsilon)) {
    state.polarization = divide(2 * dot(state.polarization, change), squared) * change - state.polarization;
  }
  state.direction = direction;
}

// The number of whole half degrees in the angle of incidence.
INLINE int incidence_in_half_degrees(const SurfaceInteraction& at, const OpticalState& state) {
  return last_at_most(at.optics.half_degrees, 181, dot(state.direction, at.boundary.normal));
}

// The rows are the unit vectors in the surface along the plane of incidence and across it, and the normal.
INLINE Matrix frame_of_incidence(Vec s_axis, Vec normal) {
  const Vec forward = unit(cross(s_axis, normal));
  return {forward, cross(normal, forward), normal};
}
