// The interaction at a boundary, as in G4OpBoundaryProcess: the checks that all surfaces share, then their models.
#pragma once

#include "physics/coated.h"
#include "physics/measured.h"
#include "physics/rough_dielectric.h"
#include "physics/rough_metal.h"

// With the reflectivity R and the transmittance T, the model runs if u <= R. The photon passes straight on if
// u <= R + T, and is otherwise absorbed. A missing index, which is stored as a negative one, absorbs without a draw.
INLINE Flag apply_surface_model(SurfaceInteraction& at, OpticalState& state, RngStream& stream) {
  if (at.near[kIndexColumn] < 0 || at.is(kBlack)) return kSurfaceAbsorbed;
  if (at.is(kInert)) return kTransmitted;
  if (at.is(kSmoothDielectric) || (at.is(kRoughDielectric) && !at.has(kBackPainted))) {
    if (at.boundary.near_material == at.boundary.far_material) return kTransmitted;
    if (at.far[kIndexColumn] < 0) return kSurfaceAbsorbed;
  }
  ComplexFresnel complex_fresnel{};
  if (at.has(kComplexReflectivity)) {
    complex_fresnel = complex_fresnel_of(at, state, stream);
    at.reflectivity = complex_fresnel.reflectivity;
  }
  if (at.is(kDavis)) return interact_davis(at, state, stream);
  if (at.is(kDichroic)) return interact_dichroic(at, state, stream);
  if (at.is(kCoated)) return interact_coated(at, state, stream);
  if (!at.has(kBackPainted)) {  // back paint draws only once the photon has reached it
    const real number = draw_against_reflectivity(at, state, stream);
    // At a dielectric Geant4 tests for absorption first, so a negative T takes from R.
    if (at.has(kNegativeTransmittance) && number > at.reflectivity + at.surface[kTransmittanceColumn]) {
      return absorb(at, stream);
    }
    if (number > at.reflectivity) return absorb_or_transmit(at, state, number, stream);
  }
  if (at.is(kMirror)) {
    reflect(state, at.boundary.normal);
    return kSpikeReflected;
  }
  if (at.is(kDiffuser)) {
    reflect_into(state, sample_lambertian(at.boundary.normal, stream));
    return kDiffuseReflected;
  }
  if (at.is(kRoughDielectric) || at.is(kLut)) return kSuspended;
  if (at.is(kRoughMetal)) return interact_rough_metal(at, state, complex_fresnel, stream);
  return interact_smooth_dielectric(at, state, stream);
}

// Renormalizes in single precision, where the rounding of many reflections would add up.
INLINE Flag with_unit_direction(OpticalState& state, Flag flag) {
  if (kSingle && flag != kSuspended) state.direction = renormalized(state.direction);
  return flag;
}

// The flag names the last thing that happened, not the side: the new direction tells which volume comes next.
// After kSuspended, call `suspend` once and then `resume_boundary` until it gives another flag.
INLINE Flag interact_boundary(const Optics& optics, OpticalState& state, Boundary& boundary, RngStream& stream) {
  SurfaceInteraction at = interaction_of(optics, boundary, state.energy());
  state.speed_material = boundary.near_material;
  const Flag flag = apply_surface_model(at, state, stream);
  if (at.has(kComplexReflectivity)) boundary.complex_reflectivity = at.reflectivity;
  return with_unit_direction(state, flag);
}

// The state from which `resume_boundary` starts.
INLINE SurfaceProgress suspend(const Optics& optics, const OpticalState& state, const Boundary& boundary,
                               const RngStream& stream) {
  const SurfaceInteraction at = interaction_of(optics, boundary, state.energy());
  const bool screens_facets = !at.is(kLut) && at.has(kGaussianFacets) && !at.has(kPolished) && at.spread() != 0;
  const u32 screen =
      at.is(kLut) ? LutScreen::parameter_of(at, state) : reinterpret_bits<u32>(FacetScreen::parameter_of(at.spread()));
  return {stream.drawn(), screen, 0, safe_tilt_of(at, state), 0, at.is(kRoughDielectric), screens_facets, at.is(kLut)};
}

// Runs one try of the surface's rejection loop, and what follows from it.
INLINE Flag resume_boundary(const Optics& optics, OpticalState& state, const Boundary& boundary,
                            SurfaceProgress& progress, RngStream& stream) {
  EXPECT(boundary.surface >= 0);
  SurfaceInteraction at = interaction_of(optics, boundary, state.energy());
  if (at.has(kComplexReflectivity)) at.reflectivity = boundary.complex_reflectivity;
  const Flag flag = stream.drawn() >= kMaxDraws ? kLost
                    : at.is(kRoughDielectric)   ? resume_rough_dielectric(at, state, progress, stream)
                    : at.is(kRoughMetal)        ? resume_rough_metal(at, state, stream)
                    : at.is(kLut)               ? resume_lut(at, state, progress, stream)
                                                : kLost;
  progress.drawn = stream.drawn();
  return with_unit_direction(state, flag);
}
