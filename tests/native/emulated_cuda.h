// Enough of CUDA to run the GPU's entry points on a CPU. The lanes of a warp are coroutines that meet at each
// collective call, and warps run one after another.
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __CUDACC__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__ static
#define __launch_bounds__(...)
#define __shared__ static

struct alignas(16) int4 {
  int x, y, z, w;
};
static struct {
  unsigned x;
} threadIdx, blockIdx, blockDim;

namespace emulation {
constexpr int kLanes = 32;
static ucontext_t scheduler, lanes[kLanes];
static char stacks[kLanes][1 << 18];
static bool finished[kLanes];
static unsigned offered[kLanes], agreed[kLanes];
static void (*kernel)(const void*);
static const void* argument;

// Returns once every lane has offered a value.
inline const unsigned* exchange(unsigned value) {
  offered[threadIdx.x % kLanes] = value;
  swapcontext(lanes + threadIdx.x % kLanes, &scheduler);
  return agreed;
}

inline void run_lane() {
  kernel(argument);
  finished[threadIdx.x % kLanes] = true;
}

inline void run_warp(unsigned first_thread) {
  for (int lane = 0; lane < kLanes; ++lane) {
    getcontext(lanes + lane);
    lanes[lane].uc_stack = {stacks[lane], 0, sizeof stacks[lane]};
    lanes[lane].uc_link = &scheduler;
    makecontext(lanes + lane, run_lane, 0);
    finished[lane] = false;
  }
  for (int done = 0; done < kLanes;) {
    for (int lane = 0; lane < kLanes; ++lane) {
      threadIdx.x = first_thread + lane;
      swapcontext(&scheduler, lanes + lane);
      done += finished[lane];
    }
    if (done % kLanes) abort();  // some lanes wait for others that have ended, which would hang a GPU
    memcpy(agreed, offered, sizeof agreed);
  }
}
}  // namespace emulation

inline unsigned __ballot_sync(unsigned, bool condition) {
  const unsigned* votes = emulation::exchange(condition);
  unsigned mask = 0;
  for (int lane = 0; lane < emulation::kLanes; ++lane) mask |= votes[lane] << lane;
  return mask;
}
inline unsigned __shfl_sync(unsigned, unsigned value, int lane) { return emulation::exchange(value)[lane]; }
inline void __syncwarp() { emulation::exchange(0); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

template <class T>
T __ldg(const T* address) {
  if (reinterpret_cast<size_t>(address) % alignof(T)) abort();  // a GPU faults on a misaligned load
  T value;
  memcpy(&value, address, sizeof value);
  return value;
}

inline unsigned long long atomicAdd(unsigned long long* counter, unsigned long long amount) {
  return (*counter += amount) - amount;
}
inline void atomicMax(unsigned long long* counter, unsigned long long value) {
  if (value > *counter) *counter = value;
}

template <class Argument>
static void launch_grid(void (*kernel)(Argument), unsigned blocks, unsigned threads, const void* argument,
                        size_t size) {
  if (size != sizeof(Argument)) abort();
  static auto typed = kernel;
  emulation::kernel = [](const void* bytes) { typed(*static_cast<const Argument*>(bytes)); };
  emulation::argument = argument;
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (unsigned first = 0; first < threads; first += emulation::kLanes) emulation::run_warp(first);
  }
}

// The compiler is told the header ENTRY and its function KERNEL.
#include ENTRY
extern "C" void launch_emulated(unsigned blocks, unsigned threads, const void* argument, size_t size) {
  launch_grid(KERNEL, blocks, threads, argument, size);
}
