// One request from Python, and its answer. The structs are mirrored in ../messages.py.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

#include "channel.h"
#include "photon.h"

struct Request {
  uint64_t first_id, seed, max_steps, max_cascade;
  uint64_t has_birth_flags, keeps_photon, keeps_seq, keeps_steps;  // 0 or 1
  uint64_t record_points, trace_points;                            // 0 if not kept
};

enum Count { kAbsorbed, kEscaped, kCut, kGivenUp, kSteps, kBranches, kBornOutside, kCascadesCut, kCounts };

// What threads gather for themselves and then add up.
struct Harvest {
  std::vector<Row> hits;
  std::array<uint64_t, kCounts> counts{};
};

// Threads write to different rows, so only `add` needs a lock.
class Batch {
 public:
  Request request{};
  std::vector<Row> births;

  void receive() {
    request = channel::receive_one<Request>();
    births = channel::receive<Row>();
    const size_t count = births.size();
    photon_.assign(count * request.keeps_photon, {});
    seq_.assign(count * request.keeps_seq, {});
    steps_.assign(count * request.keeps_steps, {});
    record_.assign(count * request.record_points, {});
    trace_.assign(count * request.trace_points, {0, 0, 0, Process::kNone, 0});
    total_ = {};
  }

  void send() const {
    channel::send(total_.counts);
    channel::send(total_.hits);
    channel::send(photon_);
    channel::send(seq_);
    channel::send(steps_);
    channel::send(record_);
    channel::send(trace_);
  }

  Flag birth_flag(size_t row) const { return request.has_birth_flags ? Flag(births[row].flag & 0xFFFF) : kTorch; }

  bool notes_points() const {
    return request.keeps_photon || request.keeps_seq || request.keeps_steps || request.record_points;
  }

  // The photon of `row` after `step` steps.
  void note_point(size_t row, uint32_t step, const Row& photon) {
    if (request.keeps_photon) photon_[row] = photon;
    if (request.keeps_steps) steps_[row] = step;
    if (step < request.record_points) record_[row * request.record_points + step] = photon;
    if (request.keeps_seq && step < 2 * kFlagsInWord) {
      const uint64_t nibble = __builtin_ffs(photon.flag) % 16;
      seq_[row][step / kFlagsInWord] |= nibble << 4 * (step % kFlagsInWord);
    }
  }

  bool traces(uint32_t step) const { return step < request.trace_points; }
  void note_trace(size_t row, uint32_t step, const TracePoint& point) {
    if (traces(step)) trace_[row * request.trace_points + step] = point;
  }

  void add(const Harvest& harvest) {
    const std::lock_guard lock(mutex_);
    total_.hits.insert(total_.hits.end(), harvest.hits.begin(), harvest.hits.end());
    for (int count = 0; count < kCounts; ++count) total_.counts[count] += harvest.counts[count];
  }

 private:
  static constexpr uint32_t kFlagsInWord = 16;

  std::vector<Row> photon_, record_;
  std::vector<std::array<uint64_t, 4>> seq_;
  std::vector<uint32_t> steps_;
  std::vector<TracePoint> trace_;
  Harvest total_;
  std::mutex mutex_;
};
