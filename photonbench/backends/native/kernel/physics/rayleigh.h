// Rayleigh scattering: a dipole along the polarization.
#pragma once

#include "physics/directions.h"
#include "physics/light.h"

// A try takes five numbers: the cosine's size and its sign, the azimuth, the polarization's sign, and the verdict.
INLINE void scatter_rayleigh(Light& light, Stream& stream) {
  const Matrix frame = frame_around(light.direction);
  const Vec dipole = frame * light.polarization;
  KEEP_ROLLED for (int tries = 0; tries < kMostTries; ++tries) {
    const Numbers<5> numbers = stream.take<5>();
    const real cosine = with_sign_of(numbers[0], numbers.signed_unit(1));
    const Vec direction = from_polar(angle_of_cosine(cosine), angle_of_turns(numbers[2]));
    const real along_dipole = dot(direction, dipole);
    if (1 - square(along_dipole) < numbers[4]) continue;
    light.direction = transposed_times(frame, direction);
    light.polarization =
        with_sign_of(real(1), numbers.signed_unit(3)) * unit(light.polarization - along_dipole * light.direction);
    return;
  }
}
