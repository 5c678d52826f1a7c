// What ends a step, as in photons/flags.py and photons/trace.py.
#pragma once

#include "base/platform.h"

enum Flag : u32 {
  kTorch = 0x4,
  kBulkAbsorbed = 0x8,
  kReemitted = 0x10,
  kScattered = 0x20,
  kDetected = 0x40,
  kSurfaceAbsorbed = 0x80,
  kDiffuseReflected = 0x100,
  kSpikeReflected = 0x200,
  kFresnelReflected = 0x400,
  kTransmitted = 0x800,
  kLost = 0x1000,
  kEscaped = 0x8000,
};

constexpr u32 kFinalFlags = kBulkAbsorbed | kDetected | kSurfaceAbsorbed | kLost | kEscaped;

enum Process : int { kNoProcess, kAbsorption, kRayleigh, kMie, kWls, kWls2, kBoundary };
