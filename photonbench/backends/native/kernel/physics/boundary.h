// What happens at a boundary: the checks and draws that come first, then the surface's own model.
#pragma once

#include "physics/coated.h"
#include "physics/davis.h"
#include "physics/dichroic.h"
#include "physics/lut.h"
#include "physics/rough_dielectric.h"
#include "physics/rough_metal.h"

INLINE Flag run_surface(Encounter& at, Light& light, Stream& stream) {
  if (at.near[kIndexColumn] < 0 || at.is(kBlack)) return kSurfaceAbsorbed;
  if (at.is(kInert)) return kTransmitted;
  if (at.is(kSmoothDielectric) || (at.is(kRoughDielectric) && !at.has(kBackPainted))) {
    if (at.boundary.near_material == at.boundary.far_material) return kTransmitted;
    if (at.far[kIndexColumn] < 0) return kSurfaceAbsorbed;
  }
  Conduction conduction{};
  if (at.has(kComplexReflectivity)) {
    conduction = conduction_of(at, light, stream);
    at.reflectivity = conduction.reflectivity;
  }
  if (at.is(kDavis)) return meet_davis(at, light, stream);
  if (at.is(kDichroic)) return meet_dichroic(at, light, stream);
  if (at.is(kCoated)) return meet_coated(at, light, stream);
  if (!at.has(kBackPainted)) {  // paint behind a gap draws when the photon gets there
    const real number = stream.uniform();
    if (number > at.reflectivity) return absorb_or_pass(at, light, number, stream);
  }
  if (at.is(kMirror)) {
    reflect(light, at.boundary.normal);
    return kSpikeReflected;
  }
  if (at.is(kDiffuser)) {
    deflect(light, lambertian_direction(at.boundary.normal, stream));
    return kDiffuseReflected;
  }
  if (at.is(kRoughDielectric)) return meet_rough_dielectric(at, light, stream);
  if (at.is(kRoughMetal)) return meet_rough_metal(at, light, conduction, stream);
  if (at.is(kLut)) return meet_lut(at, light, stream);
  return meet_smooth_dielectric(at, light, stream);
}

// The flag names the last thing that happened, not the side: the new direction tells which volume comes next.
INLINE Flag meet_boundary(const Optics& optics, Light& light, const Boundary& boundary, Stream& stream) {
  Encounter at = encounter_of(optics, boundary, light.energy());
  light.speed_material = boundary.near_material;
  const Flag flag = run_surface(at, light, stream);
  if constexpr (kSingle) light.direction = nearer_unit(light.direction);  // or many reflections' rounding adds up
  return flag;
}
