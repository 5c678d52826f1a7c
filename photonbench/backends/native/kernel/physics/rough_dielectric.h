// A dielectric that is ground, has a SURFACEROUGHNESS, or is painted behind a gap.
#pragma once

#include "physics/facets.h"
#include "physics/fresnel.h"

constexpr int kMaxPaintBounces = 100;  // Geant4 then lets the photon go as it is

struct FacetOutcome {
  Flag flag;
  bool lambertian;
};

// Whether SURFACEROUGHNESS sigma makes all reflections of this interaction Lambertian. From the denser side they stay
// specular with the chance exp(-(4 pi sigma n1 cos theta / wavelength)^2) (Bennett and Porteus).
INLINE bool roughness_diffuses(const SurfaceInteraction& at, const OpticalState& state, Vec facet, real far_index,
                               RngStream& stream) {
  const real near_index = at.near[kIndexColumn];
  if (!kHasRoughness || at.roughness() == 0 || near_index <= far_index) return false;
  const real phase =
      divide(4 * kPi * at.roughness() * near_index * dot(state.direction, facet), exact_wavelength(at.optics, state));
  return stream.uniform() >= math::exp(-square(phase));
}

// Without SURFACEROUGHNESS, the first facet of an interaction only uses numbers up. It is enough to know that it faces
// the photon, as it does at any azimuth if its tilt is below cos theta. Gives 0 where that facet is needed.
INLINE unsigned short safe_tilt_of(const SurfaceInteraction& at, const OpticalState& state) {
  if (!at.is(kRoughDielectric) || (kHasRoughness && at.roughness() != 0)) return 0;
  return math::max(int(real(-15.9) * dot(state.direction, at.boundary.normal)), 0);
}

// k' = k - 2 (k . N) N at the mean surface. Geant4 takes the polarization from Fresnel's amplitudes at the facet, so it
// is not quite transverse.
INLINE void reflect_into_spike(OpticalState& state, Vec normal, const Incidence& incidence, Amplitudes reflected) {
  state.direction = mirrored(state.direction, normal);
  const Vec s_axis = unit(incidence.s_axis);
  state.polarization =
      unit(math::rsqrt(reflected.power()) *
           (reflected.parallel * unit(cross(state.direction, s_axis)) + reflected.perpendicular * s_axis));
}

// Fresnel's formulas at one facet choose between refraction and reflection. The unified model then chooses its kind.
INLINE FacetOutcome interact_facet(const SurfaceInteraction& at, OpticalState& state, Vec normal, Vec facet,
                                   real near_index, real far_index, bool diffuses, RngStream& stream) {
  const Incidence incidence = incidence_of(state, facet);
  const bool total = far_kz_squared(incidence, near_index, far_index) <= 0;
  const Fresnel face = total ? Fresnel{} : fresnel_of(incidence, near_index, far_index);
  // One look serves both choices, so that a warp computes one Philox block here and not two.
  const Numbers<2> numbers = !total || at.has(kChoosesReflection) ? stream.look<2>() : Numbers<2>{};
  const bool refracts = !total && face.refracts(numbers[0]);
  const bool chooses = !refracts && at.has(kChoosesReflection);
  stream.use(!total + chooses);
  const Reflection kind = chooses                 ? choose_reflection(at, total ? numbers[0] : numbers[1])
                          : diffuses && !refracts ? Reflection::kLambertian
                                                  : Reflection::kLobe;
  const bool spike = kind == Reflection::kSpike, lambertian = kind == Reflection::kLambertian;
  if (lambertian) {
    reflect_into(state, sample_lambertian(normal, stream));
  } else if (kind == Reflection::kBackscatter) {
    backscatter(state);
  } else if (total) {
    reflect(state, spike ? normal : facet);
  } else if (spike && !incidence.is_normal) {
    reflect_into_spike(state, normal, incidence, face.reflected);
  } else {
    reflect_or_refract(state, spike ? normal : facet, incidence, face, refracts);
  }
  return {refracts ? kTransmitted : chooses || lambertian ? flag_of(kind) : kFresnelReflected, lambertian};
}

// The photon meets facets, from either side, until it heads away from the mean surface. If that takes it into the gap
// before back paint, the paint may send it back to the facets. Each call makes one try for a facet. The flag names the
// last of these events, whichever side the photon ends on.
INLINE Flag resume_rough_dielectric(const SurfaceInteraction& at, OpticalState& state, SurfaceProgress& progress,
                                    RngStream& stream) {
  const real near_index = at.near[kIndexColumn];
  const real far_index = at.has(kBackPainted) ? at.surface[kLayerIndexColumn] : at.far[kIndexColumn];
  const bool beyond = progress.beyond;
  const Vec normal = beyond ? -at.boundary.normal : at.boundary.normal;
  Vec facet = normal;
  if (!at.has(kPolished) && !try_facet(at, state.direction, normal, stream, facet)) return kSuspended;
  if (progress.facets == kMaxRejections) return kLost;
  if (progress.facets++ == 0) {  // Geant4 uses its first facet only for SURFACEROUGHNESS
    progress.diffuses = roughness_diffuses(at, state, facet, far_index, stream);
    return kSuspended;
  }
  const FacetOutcome outcome = interact_facet(at, state, normal, facet, beyond ? far_index : near_index,
                                              beyond ? near_index : far_index, progress.diffuses, stream);
  const bool refracted = outcome.flag == kTransmitted, leaves = leaves_surface(state, normal, refracted);
  progress.beyond = beyond != refracted;
  progress.skips_paint = refracted && progress.skips_paint != !leaves;
  if (!leaves) return kSuspended;
  if (!at.has(kBackPainted) || !progress.beyond || progress.skips_paint)
    return refracted ? transmit(at, state) : outcome.flag;

  const real number = draw_against_reflectivity(at, state, stream);
  if (number > at.reflectivity) {
    if (number > at.reflectivity + at.surface[kTransmittanceColumn]) return absorb(at, stream);
    return refracted ? transmit(at, state) : kTransmitted;
  }
  progress.skips_paint = refracted;
  const bool lambertian = at.has(kGroundPaint) || outcome.lambertian;
  const Vec back =
      lambertian ? sample_lambertian(at.boundary.normal, stream) : mirrored(state.direction, at.boundary.normal);
  if (++progress.paint_bounces == kMaxPaintBounces) {
    reflect_into(state, back);
    return lambertian ? kDiffuseReflected : kSpikeReflected;
  }
  state.direction = back;  // and the polarization stays, as in Geant4
  return kSuspended;
}
