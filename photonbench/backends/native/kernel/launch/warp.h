// What the lanes of a warp do together, for NVIDIA's 32 lanes and AMD's 32 or 64. All lanes must make each call.
#pragma once

#include "base/platform.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define BY_REFERENCE_TO_CONSTANT __grid_constant__  // or every thread would copy the argument to take its address
#else
#define BY_REFERENCE_TO_CONSTANT
#endif

#ifdef __HIPCC__
constexpr int kLanes = __AMDGCN_WAVEFRONT_SIZE;
using Lanes = u64;
INLINE Lanes lanes_where(bool condition) { return __ballot(condition); }
INLINE int count_of(Lanes lanes) { return __popcll(lanes); }
INLINE u32 from_lane(u32 value, int lane) { return __shfl(value, lane); }
#else
constexpr int kLanes = 32;
using Lanes = u32;
INLINE Lanes lanes_where(bool condition) { return __ballot_sync(~0u, condition); }
INLINE int count_of(Lanes lanes) { return __popc(lanes); }
INLINE u32 from_lane(u32 value, int lane) { return __shfl_sync(~0u, value, lane); }
#endif

INLINE int own_lane() { return threadIdx.x % kLanes; }

INLINE u32 sum_up_to_own_lane(u32 value) {
  UNROLL for (int reach = 1; reach < kLanes; reach *= 2) {
    const u32 earlier = from_lane(value, (own_lane() - reach) & (kLanes - 1));
    value += own_lane() >= reach ? earlier : 0;
  }
  return value;
}

// How many of the lanes come before this one.
INLINE int rank_among(Lanes lanes) { return count_of(lanes & ((Lanes(1) << own_lane()) - 1)); }
