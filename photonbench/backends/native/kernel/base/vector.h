// Vectors and rotations.
#pragma once

#include "base/numbers.h"

struct Vec {
  real x, y, z;
};

// Four numbers of a table, which `load` reads together.
template <class T>
struct alignas(16) Four {
  T x, y, z, w;
};

INLINE Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE Vec operator-(Vec a) { return {-a.x, -a.y, -a.z}; }
INLINE Vec operator*(real scale, Vec a) { return {scale * a.x, scale * a.y, scale * a.z}; }
INLINE real dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE Vec cross(Vec a, Vec b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
INLINE Vec each_times(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
INLINE real length(Vec a) { return root(dot(a, a)); }
INLINE Vec unit(Vec a) { return inverse_root(dot(a, a)) * a; }  // `a` must not be zero
INLINE Vec mirrored(Vec a, Vec normal) { return a - (2 * dot(a, normal)) * normal; }

template <class T>
INLINE Vec xyz(Four<T> a) {
  return {real(a.x), real(a.y), real(a.z)};
}

// A matrix by rows.
struct Matrix {
  Vec x, y, z;
};

INLINE Vec operator*(const Matrix& m, Vec a) { return {dot(m.x, a), dot(m.y, a), dot(m.z, a)}; }
INLINE Vec transposed_times(const Matrix& m, Vec a) { return a.x * m.x + a.y * m.y + a.z * m.z; }
INLINE Matrix operator*(const Matrix& a, const Matrix& b) {
  return {transposed_times(b, a.x), transposed_times(b, a.y), transposed_times(b, a.z)};
}
