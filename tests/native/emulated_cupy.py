"""The part of CuPy that the gpu backend uses, on the host.

Work on a stream is put off until something waits for it, and fresh memory holds garbage. So a missing wait, or a
device array used as a host one, fails here as it would on a GPU.
"""

import ctypes
import sys
import threading
import weakref
import zlib
from collections import deque
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType, SimpleNamespace

import numpy as np

from photonbench.backends.native import gpu, work
from photonbench.backends.native.compilers import compile_for_host

HEADER = Path(__file__).with_name("emulated_cuda.h")
limits = SimpleNamespace(largest_allocation=None, tail_polls=0, devices=1)


class CudaError(RuntimeError):
    pass


class Stream:
    def __init__(self, non_blocking=False):
        self.queue = deque()
        _streams.append(self)

    def __enter__(self):
        _current.append(self)

    def __exit__(self, *_):
        _current.pop()

    def synchronize(self, until=None):
        while self.queue and not (until and until.reached):
            self.queue.popleft()()

    def record(self):
        return Event().record(self)

    def wait_event(self, event):
        self.queue.append(lambda: event.stream.synchronize(until=event))


class Event:
    reached = False

    @property
    def done(self):
        """Each question lets its stream do one more thing, unless that is a kernel with a long tail."""
        if not self.reached and self.polls < limits.tail_polls:
            self.polls += 1
            while getattr(self.stream.queue[0], "event", None) is not self:
                self.stream.queue.popleft()()
        elif not self.reached:
            self.stream.queue.popleft()()
        return self.reached

    def record(self, stream=None):
        self.stream = stream or _current[-1]

        def reach():
            self.reached = True

        reach.event, self.polls = self, 0
        self.stream.queue.append(reach)
        return self

    def synchronize(self):
        self.stream.synchronize(until=self)


def get_elapsed_time(start, stop):
    assert start.reached and stop.reached, "cudaErrorNotReady"
    return 1.0


class Device:
    compute_capability, mem_info = "90", (2**33, 2**33)
    attributes = MappingProxyType({"MultiProcessorCount": 2, "MaxSharedMemoryPerBlockOptin": 227 * 2**10})

    def __init__(self, number=None):
        self.id = _current_device.get() if number is None else number
        assert 0 <= self.id < limits.devices
        self._entered = {}

    def __enter__(self):
        self._entered.setdefault(threading.get_ident(), []).append(_current_device.set(self.id))

    def __exit__(self, *_):
        _current_device.reset(self._entered[threading.get_ident()].pop())

    def synchronize(self):
        for stream in _streams:
            stream.synchronize()


def _on_device(function):
    def call(*arguments, **keywords):
        assert not any(isinstance(each, np.ndarray) and each.ndim for each in arguments), "a host array on the device"
        _current[-1].synchronize()
        result = function(*map(_unwrap, arguments), **{key: _unwrap(value) for key, value in keywords.items()})
        return tuple(map(ndarray, result)) if isinstance(result, tuple) else ndarray(result)

    return call


def _unwrap(value):
    if type(value) in (tuple, list):
        return type(value)(map(_unwrap, value))
    return value.host if isinstance(value, ndarray) else value


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, host):
        self.host = np.asarray(host)
        self.data = SimpleNamespace(ptr=self.host.ctypes.data)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return _on_device(getattr(ufunc, method))(*inputs, **keywords)

    def __getattr__(self, name):
        found = getattr(self.host, name)
        if name == "item":
            return lambda: self.get().item()
        return _on_device(found) if callable(found) else ndarray(found) if name == "T" else found

    def __getitem__(self, index):
        return _on_device(self.host.__getitem__)(index)

    def __setitem__(self, index, values):
        _on_device(self.host.__setitem__)(index, values)

    def __len__(self):
        return len(self.host)

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def set(self, source):
        _current[-1].queue.append(lambda: np.copyto(self.host, source, casting="no"))

    def get(self, out=None, blocking=True):
        out = np.empty_like(self.host) if out is None else out
        _current[-1].queue.append(lambda: np.copyto(out, self.host, casting="no"))
        if blocking:
            _current[-1].synchronize()
        return out


def _garbage(shape, dtype):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = 0xA5
    return array


def empty(shape, dtype):
    array = _garbage(shape, dtype)
    if limits.largest_allocation is not None and array.nbytes > limits.largest_allocation:
        raise MemoryError(f"Out of memory allocating {array.nbytes} bytes")
    on_device = ndarray(array)
    # CuPy's pool uses freed memory again only after the work that is queued on its stream.
    weakref.finalize(on_device, _current[-1].queue.append, lambda: array)
    return on_device


def zeros(shape, dtype):
    array = empty(shape, dtype)
    _current[-1].queue.append(lambda: array.host.fill(0))
    return array


def asarray(array):
    return array if isinstance(array, ndarray) else ndarray(np.array(array))


def _minimum_at(target, places, values):
    np.minimum.at(target, places, values.astype(np.float32) if values.dtype == float else values)  # as CuPy does


minimum = _on_device(np.minimum)
minimum.at = _on_device(_minimum_at)
add = _on_device(np.add)
add.at = _on_device(np.add.at)


def asnumpy(array):
    return array.get() if isinstance(array, ndarray) else np.asarray(array)


def __getattr__(name):
    return _on_device(getattr(np, name)) if not name.startswith("_") else object.__getattribute__(object, name)


class RawModule:
    def __init__(self, path):
        self._library, self._device = ctypes.CDLL(path), _current_device.get()

    def get_global(self, name):
        address = ctypes.addressof(ctypes.c_char.in_dll(self._library, name))
        return SimpleNamespace(copy_to_host=lambda to, size: ctypes.memmove(to, address, size))

    def get_function(self, name):
        assert self._library[name]

        def launch(grid, block, arguments, shared_mem=0):
            assert shared_mem <= getattr(launch, "max_dynamic_shared_size_bytes", 48 * 2**10)
            assert _current_device.get() == self._device, "a module belongs to the device that loaded it"
            (struct,) = arguments
            assert struct.size == 1, "CuPy passes only single records by value"
            by_value = struct.tobytes()
            size = ctypes.c_size_t(len(by_value))
            _current[-1].queue.append(lambda: self._library.launch_emulated(*grid, *block, by_value, size))

        return launch


def _compile(program, capability):
    kernel = "propagate_photons" if "propagate" in program.entry else "for_each_index"
    macros = [f'-DENTRY="{program.entry}"', f"-DKERNEL={kernel}", f"-DCACHE_KEY={zlib.crc32(HEADER.read_bytes())}"]
    return compile_for_host(
        program, ["-O1", "-w", "-fno-strict-aliasing", "-fno-gnu-unique", *macros, "-include", str(HEADER)]
    )


_current_device = ContextVar("device", default=0)  # each thread has its own
_streams = []
_current = [Stream()]
cuda = SimpleNamespace(
    alloc_pinned_memory=lambda size: _garbage(size, np.uint8),
    Device=Device,
    Event=Event,
    Stream=Stream,
    get_current_stream=lambda: _current[-1],
    get_elapsed_time=get_elapsed_time,
    nvtx=SimpleNamespace(RangePush=len, RangePop=lambda: None),
    runtime=SimpleNamespace(getDeviceCount=lambda: limits.devices, is_hip=False, CUDARuntimeError=CudaError),
    driver=SimpleNamespace(CUDADriverError=CudaError),
)


def install(monkeypatch):
    """Make the gpu backend run here."""
    monkeypatch.setitem(sys.modules, "cupy", sys.modules[__name__])
    monkeypatch.setitem(sys.modules, "cupy.cuda", cuda)
    monkeypatch.setattr(gpu, "compile_for_nvidia", _compile)
    monkeypatch.setattr(work, "_FEW_HITS", 3)  # so that small runs reach the device's sorting and tallies too
    monkeypatch.setattr(work, "_MAPPED_HITS", 5)
    monkeypatch.setattr(gpu, "_why_missing", lambda: None)
