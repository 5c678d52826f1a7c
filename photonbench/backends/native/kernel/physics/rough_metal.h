// A metal that is not a plain mirror.
#pragma once

#include "physics/complex_index.h"

// A reflection of the unified model keeps only the polarizations that the complex index has chosen.
INLINE void reflect_chosen(Light& light, Vec facet, const Conduction& conduction) {
  const Incidence incidence = incidence_of(light, facet);
  const Vec before = light.polarization;
  reflect(light, facet);
  if (conduction.perpendicular && conduction.parallel) return;
  if (incidence.head_on) {
    light.polarization = -before;
  } else {
    light.polarization = -unit(conduction.perpendicular ? incidence.across : cross(light.direction, incidence.across));
  }
}

// For a photon that is known to be reflected. `conduction` counts only with kComplexReflectivity.
INLINE Flag meet_rough_metal(const Encounter& at, Light& light, Conduction conduction, Stream& stream) {
  const Vec normal = at.boundary.normal;
  const Reflection way = at.has(kChoosesReflection) ? choose_reflection(at, stream) : Reflection::kLobe;
  if (way == Reflection::kLambertian) {
    deflect(light, lambertian_direction(normal, stream));
    return kDiffuseReflected;
  }
  if (way == Reflection::kBackward) {
    send_back(light);
    return kDiffuseReflected;
  }
  bool conducts = at.has(kComplexReflectivity);
  KEEP_ROLLED for (int bounce = 0; bounce < kMostTries; ++bounce) {
    const Vec facet = way == Reflection::kSpike ? normal
                      : conducts                ? conduction.facet
                                                : draw_facet(at, light.direction, normal, stream);
    if (conducts && at.has(kChoosesReflection)) {
      reflect_chosen(light, facet, conduction);
    } else {
      reflect(light, facet);
    }
    if (dot(light.direction, normal) >= 0) return flag_of(way);
    stream.uniform();  // Geant4 draws for the reflectivity again, and ignores the number
    conducts = at.has(kComplexIndex);
    if (conducts) {
      conduction = conduction_of(at, light, stream);
      if (stream.uniform() >= conduction.reflectivity) return absorb(at, stream);
    }
  }
  return kLost;
}
