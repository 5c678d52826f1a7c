// What becomes of Geant4's exceptions: an error for Python, a lost photon, or a warning.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "G4VExceptionHandler.hh"

// Python shows what follows the marker on the standard error stream.
[[noreturn]] inline void fail(const std::string& message) {
  std::fprintf(stderr, "\nphotonbench-error: %s\n", message.c_str());
  std::_Exit(EXIT_FAILURE);
}

// Geant4 takes the handler that was last created on a thread.
class ExceptionHandler : public G4VExceptionHandler {
 public:
  G4bool Notify(const char* origin, const char* code, G4ExceptionSeverity severity, const char* description) override {
    const std::string message = std::string(code) + " in " + origin + ": " + description;
    if (severity != JustWarning && severity != EventMustBeAborted) fail(message);
    if (std::string_view(code) == "Run10035") return false;  // fewer events than threads, as any small batch has
    gave_up_ |= severity == EventMustBeAborted;
    const std::lock_guard lock(mutex_);
    if (codes_seen_.insert(code).second) warnings_ += message + '\0';
    return false;
  }

  // Whether Geant4 has given up on this thread's photon since the last call. An event holds other photons too, so it
  // is not aborted.
  static bool take_gave_up() { return std::exchange(gave_up_, false); }

  // The first message of each new kind, each ended by a null character.
  static std::string take_warnings() { return std::exchange(warnings_, {}); }

 private:
  static inline thread_local bool gave_up_ = false;
  static inline std::mutex mutex_;
  static inline std::set<std::string> codes_seen_;
  static inline std::string warnings_;
};
