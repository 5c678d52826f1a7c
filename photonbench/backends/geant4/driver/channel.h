// The socket to the Python process, which is the driver's standard input. Geant4 prints elsewhere and cannot disturb
// it. Everything travels as blocks: a 64-bit count of bytes, then an array. The other end is ../process.py.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace channel {

constexpr int kSocket = STDIN_FILENO;

template <class Transfer, class Byte>
void transfer_all(Transfer transfer, Byte* bytes, size_t count) {
  while (count > 0) {
    const ssize_t done = transfer(kSocket, bytes, count);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) std::_Exit(EXIT_SUCCESS);  // Python has hung up, which is how the driver ends.
    bytes += done;
    count -= done;
  }
}

template <class Item>
std::vector<Item> receive() {
  uint64_t size = 0;
  transfer_all(read, reinterpret_cast<char*>(&size), sizeof size);
  std::vector<Item> items(size / sizeof(Item));
  transfer_all(read, reinterpret_cast<char*>(items.data()), size);
  return items;
}

template <class Item>
Item receive_one() {
  return receive<Item>().at(0);
}

inline std::string receive_text() {
  const std::vector<char> letters = receive<char>();
  return {letters.begin(), letters.end()};
}

template <class Items>
void send(const Items& items) {
  const uint64_t size = items.size() * sizeof(items[0]);
  transfer_all(write, reinterpret_cast<const char*>(&size), sizeof size);
  transfer_all(write, reinterpret_cast<const char*>(items.data()), size);
}

// Ends the driver as soon as Python is gone, however it went and whatever Geant4 is busy with.
inline void exit_on_hangup() {
  std::thread([] {
    pollfd socket{kSocket, 0, 0};  // A hang-up is reported without being asked for.
    while (poll(&socket, 1, -1) < 0) continue;
    std::_Exit(EXIT_SUCCESS);
  }).detach();
}

}  // namespace channel
