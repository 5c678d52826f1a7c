// Rays, and the one numerical policy of the navigator.
//
// A photon is never moved off a surface. It carries a tolerance instead: how well its position is known. A face nearer
// than that passes exactly through the photon, and the direction decides the side. That holds alike for the face that
// it has just met and for all that are flush with it, at any angle.
#pragma once

#include "base/vector.h"

constexpr real kRounding = 4 * kEpsilon;         // the relative error of a computed position
constexpr real kLeastTolerance = real(0.75e-9);  // mm; Geant4 makes no step shorter than 1e-9

struct Ray {
  Vec origin, direction;
  real tolerance;
};

INLINE real largest_size(Vec a) { return greater(greater(magnitude(a.x), magnitude(a.y)), magnitude(a.z)); }
INLINE real summed_sizes(Vec a) { return magnitude(a.x) + magnitude(a.y) + magnitude(a.z); }

// The ray from where `ray` has come to after `distance`.
INLINE Ray advanced(const Ray& ray, real distance) {
  const Vec end = ray.origin + distance * ray.direction;
  const real rounding = greater(kRounding * (distance + largest_size(end)), kLeastTolerance);
  // A step within the tolerance has not left behind the faces that it started from.
  return {end, ray.direction, distance > ray.tolerance ? rounding : greater(rounding, ray.tolerance)};
}

// The same ray in another frame, where larger coordinates round more coarsely.
INLINE Ray reframed(const Ray& ray, Vec origin, Vec direction) {
  return {origin, direction, greater(ray.tolerance, kRounding * largest_size(origin))};
}

// Whether a region holds the points just ahead of a ray's origin, and those just behind it.
using Sides = u32;
constexpr Sides kNeither = 0, kAhead = 1, kBehind = 2, kBoth = 3;

// Where a ray passes from one side of a solid to the other.
struct Crossing {
  real distance;  // kHuge if nowhere; negative if the ray does not start on the side that the caller believes
  int face;
};
