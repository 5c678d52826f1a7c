"""The engine's end of the channel to one thread of an application. See sources/include/offload/protocol.hh."""

import mmap
import os
import socket
import struct
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from photonbench.arrays import Array, DeviceArray, copy_to_host

PROTOCOL = 1
Kind = IntEnum("Kind", "LOAD WATCH PROPAGATE MERGE COLLECT DONE REFUSED FAILED", start=0)
_MESSAGE = struct.Struct("4Q")


class Request(NamedTuple):
    channel: "Channel"
    kind: int
    payload: Array  # bytes in the shared memory, which the answer overwrites
    photons: int


class Channel:
    def __init__(self, connection: int, memory_file: int) -> None:
        self._socket, self._file = socket.socket(fileno=connection), memory_file
        self._memory: Array = np.empty(0, np.uint8)
        for descriptor in (connection, memory_file):
            os.set_inheritable(descriptor, False)  # a compiler that held one would hide the engine's death

    def receive(self) -> Request | None:
        """None once the thread has ended."""
        try:
            message = self._socket.recv(_MESSAGE.size)
        except ConnectionError:
            return None
        if not message:
            return None
        kind, size, photons, _ = _MESSAGE.unpack(message)
        return Request(self, kind, self.reserve(size), photons)

    def reserve(self, size: int) -> Array:
        if size > len(self._memory):
            if os.fstat(self._file).st_size < size:
                os.ftruncate(self._file, 2 * size)
            self._memory = np.frombuffer(mmap.mmap(self._file, 0), np.uint8)
        return self._memory[:size]

    def answer(self, size: int = 0, photons: int = 0, first_row: int = 0, kind: int = Kind.DONE) -> None:
        """With the `size` bytes that were written into `reserve(size)`."""
        try:
            self._socket.send(_MESSAGE.pack(kind, size, photons, first_row))
        except ConnectionError:
            return  # the next receive finds the thread gone

    def send(self, data: DeviceArray, kind: int = Kind.DONE) -> None:
        """Answers with these bytes, from the host or the device."""
        copy_to_host(data, self.reserve(len(data)))
        self.answer(len(data), kind=kind)

    def say(self, text: str, kind: int = Kind.DONE) -> None:
        self.send(np.frombuffer(text.encode(), np.uint8), kind)

    def close(self) -> None:
        self._socket.close()
        os.close(self._file)
