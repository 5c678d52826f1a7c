// The microfacets of a ground surface, and the four kinds of reflection of the unified model (Levin and Moisan, 1996).
#pragma once

#include "physics/rejection.h"
#include "physics/surface_interaction.h"

// The inverse normal distribution at a word's uniform number u, interpolated in the table of optics/gaussian.py, whose
// three parts are each evenly spaced. With min(u, 1 - u) = k / 2^24, the place in each part is a multiple of 2^-20, so
// integers and one float32 fma give the very float that Geant4 rounds its double to.
INLINE float inverse_normal(const Optics& optics, u32 word) {
  constexpr u32 kNode = 1 << 20;
  const bool upper = word >> 31;
  const u32 k = (upper ? ~word : word) >> 8 | 1;
  const u32 place = 125 * k >= kNode     ? 265 * kNode + 125 * k   // nodes every 5e-4
                    : 31250 * k >= kNode ? 16 * kNode + 31250 * k  // every 2e-6
                                         : k / 2 * kNode;          // at every number
  const float* below = optics.gaussian + place / kNode;
  const float low = load(below), value = math::fma(float(place % kNode) * 0x1p-20f, load(below + 1) - low, low);
  return upper ? -value : value;
}

// The unified model accepts a tilt alpha = sigma_alpha g, for a Gaussian g, if u min(4 sigma_alpha, 1) <= sin alpha:
// one try in ten. With b = alpha / min(4 sigma_alpha, 1), that needs u <= |b + 1| - 1, since sin alpha is at most alpha
// for a positive tilt, and at most -alpha - 2 where a negative one has a positive sine.
struct FacetScreen {
  static constexpr int kWords = 2;
  const Optics& optics;
  float parameter;  // sigma_alpha

  // The bound does not hold for a negative sigma_alpha, which Geant4 accepts. A huge one lets every try pass.
  static INLINE float parameter_of(real sigma_alpha) { return sigma_alpha < 0 ? float(kHuge) : float(sigma_alpha); }

  INLINE float b_over_g() const { return math::max(parameter, 0.25f); }

  INLINE bool passes(const u32* words) const {
    const float twice_u_plus_2 = reinterpret_bits<float>(words[1] >> 9 | 0x40000000u);  // rounded down
    const float g = load(optics.gaussian_bounds + (words[0] >> 24));
    return twice_u_plus_2 <= math::abs(math::fma(2 * b_over_g(), g, 2.f));
  }

  // Whether a try is accepted beyond all rounding, by alpha - alpha^3 / 6 <= sin alpha, with a tilt below `limit` < 1.
  INLINE bool accepts_below(float limit, const u32* words) const {
    const float g = inverse_normal(optics, words[0]), alpha = math::abs(parameter * g);
    return (float(uniform_of(words[1])) < b_over_g() * g * (0.9999f - alpha * alpha * (1.f / 6))) & (alpha < limit);
  }
};

// One try for a facet of the unified model. Its tilt alpha from the normal has the density
// exp(-alpha^2 / (2 sigma_alpha^2)) sin alpha below 90 degrees, its azimuth is uniform, and it must face the photon.
// A try takes a number for the tilt and one to accept it, and then one for the azimuth if it is accepted.
INLINE bool try_gaussian_facet(const Optics& optics, Vec direction, Vec normal, real sigma_alpha, RngStream& stream,
                               Vec& facet) {
  const Numbers<3> numbers = next_candidate<3>(FacetScreen{optics, FacetScreen::parameter_of(sigma_alpha)}, stream);
  const real alpha = sigma_alpha * inverse_normal(optics, numbers.words[0]);
  const Angle<real> tilt = angle_of_radians(alpha);
  const bool kept = numbers[1] * math::min(4 * sigma_alpha, real(1)) <= tilt.sine && alpha < kPi / 2;
  stream.use(2 + kept);
  facet = transposed_times(frame_around(normal), from_polar(tilt, angle_of_turns(numbers[2])));
  return kept & (dot(direction, facet) < 0);
}

// The glisur model's facet: unit(N + (1 - polish) b), with b uniform in the unit ball. It must face the photon.
INLINE Vec sample_glisur_facet(Vec direction, Vec normal, real radius, RngStream& stream) {
  KEEP_ROLLED for (int tries = 0; tries < kMaxRejections; ++tries) {
    const Numbers<3> numbers = stream.take<3>();
    const Vec point{numbers.signed_unit(0), numbers.signed_unit(1), numbers.signed_unit(2)};
    const Vec facet = normal + radius * point;
    if (dot(point, point) <= 1 && dot(direction, facet) < 0) return unit(facet);
  }
  return normal;
}

// Whether one try of the surface's model has given a facet. A surface without spread draws nothing.
INLINE bool try_facet(const SurfaceInteraction& at, Vec direction, Vec normal, RngStream& stream, Vec& facet) {
  const real spread = at.spread();
  if (spread != 0 && at.has(kGaussianFacets))
    return try_gaussian_facet(at.optics, direction, normal, spread, stream, facet);
  facet = kHasSmearedFacets && spread != 0 ? sample_glisur_facet(direction, normal, spread, stream) : normal;
  return true;
}

INLINE Vec sample_facet(const SurfaceInteraction& at, Vec direction, Vec normal, RngStream& stream) {
  Vec facet;
  KEEP_ROLLED for (int tries = 0; tries < kMaxRejections; ++tries) {
    if (try_facet(at, direction, normal, stream, facet)) return facet;
  }
  return normal;
}

enum class Reflection { kSpike, kLobe, kBackscatter, kLambertian };

// Spike, lobe and backscatter take their shares of the unit interval in this order, and the rest is Lambertian.
INLINE Reflection choose_reflection(const SurfaceInteraction& at, real number) {
  const real spike = at.surface[kSpikeColumn], specular = spike + at.surface[kLobeColumn];
  if (number < spike) return Reflection::kSpike;
  if (number < specular) return Reflection::kLobe;
  return number < specular + at.surface[kBackwardColumn] ? Reflection::kBackscatter : Reflection::kLambertian;
}

INLINE Flag flag_of(Reflection reflection) {
  return reflection == Reflection::kSpike ? kSpikeReflected : kDiffuseReflected;
}
