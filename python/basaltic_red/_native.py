"""All of ctypes: loading the shared library, and the calls of native/basaltic_red.h."""

import ctypes
import os
import sys
import threading
from ctypes import POINTER, addressof, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import ClassVar

import pyarrow as pa

from . import _limits
from ._errors import EngineError

_PATH = os.path.join(os.path.dirname(__file__), "libbasaltic_red.so")
_M_ARENA_MAX = -8  # Of glibc's mallopt.


class _Parcel(ctypes.Structure):
    _fields_: ClassVar = [("schema", c_void_p * 9), ("array", c_void_p * 10)]


class _Event(ctypes.Structure):
    _fields_: ClassVar = [
        ("file", c_int64),
        ("batches", c_int64),
        ("bytes_done", c_int64),
        ("bytes_total", c_int64),
        ("message", c_char_p),
        ("parcels", _Parcel * 2),
    ]


_PARCELS_OFFSET, _PARCEL_SIZE = _Event.parcels.offset, ctypes.sizeof(_Parcel)
_SCHEMA_RELEASE_OFFSET, _ARRAY_OFFSET = 7 * ctypes.sizeof(c_void_p), _Parcel.array.offset


class _Loader:
    """Loads the library on first use, and a copy of it in a forked child.

    Go's threads do not survive a fork, so the inherited library would hang. A copy of
    its bytes starts a runtime of its own.
    """

    def __init__(self) -> None:
        self.library: ctypes.CDLL | None = None
        self._inherited = False
        self._lock = threading.Lock()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self.library, self._lock = None, threading.Lock()

    def load(self) -> ctypes.CDLL:
        with self._lock:
            if self.library is None:
                _limits.check_room()
                if _limits.is_tight():
                    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
                inherited, self._inherited = self._inherited, True
                self.library = _declare(_load_copy() if inherited else _load_original())
            return self.library


def _load_original() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_PATH)
    except OSError as error:
        raise EngineError(
            f"the native library cannot be loaded ({error}). Install the package with pip, "
            "or run ./build.sh in its checkout. Linux needs glibc, not musl"
        ) from error


def _load_copy() -> ctypes.CDLL:
    import shutil
    import tempfile

    _load_original()  # Only for its error: if the parent could load it, this does nothing.
    try:
        with open(_PATH, "rb") as original:
            if sys.platform == "linux":
                # It stays open: the loader knows libraries by name, so none may be used twice.
                descriptor = os.memfd_create("basaltic_red")
                with open(descriptor, "wb", closefd=False) as copy:
                    shutil.copyfileobj(original, copy)
                return ctypes.CDLL(f"/proc/{os.readlink('/proc/self')}/fd/{descriptor}")
            with tempfile.NamedTemporaryFile(suffix=".so") as named:
                shutil.copyfileobj(original, named)
                named.flush()
                return ctypes.CDLL(named.name)
    except OSError as error:
        raise EngineError(
            f"basaltic-red cannot be loaded again in this forked process ({error}). "
            'Start workers with multiprocessing.get_context("spawn")'
        ) from error


def _declare(library: ctypes.CDLL) -> ctypes.CDLL:
    parcel, event = POINTER(_Parcel), POINTER(_Event)
    library.br_job_start.argtypes = [c_char_p, parcel]
    library.br_job_start.restype = c_size_t
    library.br_job_wait.argtypes = [c_size_t, c_int, event]
    library.br_job_reply.argtypes = [c_size_t, c_char_p, parcel]
    library.br_job_close.argtypes = [c_size_t, event]
    library.br_job_reply.restype = library.br_job_close.restype = None
    return library


_loader = _Loader()


def _pack(data: pa.RecordBatch | pa.Schema | None) -> _Parcel | None:
    if data is None:
        return None
    parcel = _Parcel()
    if isinstance(data, pa.Schema):
        data._export_to_c(addressof(parcel))
    else:
        data._export_to_c(addressof(parcel) + _ARRAY_OFFSET, addressof(parcel))
    return parcel


class Job:
    """A job in the native library. ctypes releases the GIL for each of its calls."""

    def __init__(self) -> None:
        self._library = _loader.library or _loader.load()
        self._schemas: list[pa.Schema | None] = [None, None]
        self._handle = 0
        self.event = _Event()

    def start(self, request: bytes, data: pa.RecordBatch | None) -> None:
        """Start the job. With data, run it to its end."""
        self._handle = self._library.br_job_start(request, _pack(data))

    def wait(self, milliseconds: int) -> int:
        """Fill ``event`` with the next one, and return its kind."""
        if self._library is not _loader.library or not self._handle:
            raise EngineError("this iterator was begun in another process. Begin it again here")
        kind: int = self._library.br_job_wait(self._handle, milliseconds, self.event)
        return kind

    def batches(self) -> list[pa.RecordBatch]:
        """Take the event's batches."""
        batches = []
        for i in range(self.event.batches):
            parcel = addressof(self.event) + _PARCELS_OFFSET + i * _PARCEL_SIZE
            if c_void_p.from_address(parcel + _SCHEMA_RELEASE_OFFSET):
                self._schemas[i] = pa.Schema._import_from_c(parcel)
            batches.append(pa.RecordBatch._import_from_c(parcel + _ARRAY_OFFSET, self._schemas[i]))
        return batches

    def reply(self, message: bytes, data: pa.RecordBatch | pa.Schema | None) -> None:
        """Answer the event's question."""
        self._library.br_job_reply(self._handle, message, _pack(data))

    def close(self) -> None:
        """Stop the job if it still runs, and free it."""
        handle, self._handle = self._handle, 0
        if handle and self._library is _loader.library:
            self._library.br_job_close(handle, self.event)
