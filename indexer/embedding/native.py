"""Calls into the system that Python does not offer. They do nothing where they are not known to work."""

import contextlib
import ctypes
import os
import platform
import sys
import threading
from collections.abc import Iterator

import psutil

_GLIBC = sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
if sys.platform == "win32":
    _LIBRARY_NAME = "ucrtbase"
else:
    _LIBRARY_NAME = "libm.so.6" if _GLIBC else None
# PyDLL keeps the interpreter's lock, which would take far longer to win back than these calls take.
_LIBC = ctypes.PyDLL(_LIBRARY_NAME)
_X86 = platform.machine().lower() in ("x86_64", "amd64")
# On x86-64 Linux, fenv_t is eight words, and the last is the SSE control register.
_Environment = ctypes.c_uint32 * 8
_FLUSH_TO_ZERO = 0x8000
_DENORMALS_ARE_ZERO = 0x0040
_WINDOWS_FLUSH = 0x01000000
_WINDOWS_MASK = 0x03000000
_LINUX_NICER_BY = 10
_MACOS_UTILITY = 0x11
_WINDOWS_LOWEST = -2
_GROWTH_BYTES = 8_000_000


@contextlib.contextmanager
def denormals_flushed() -> Iterator[None]:
    """Treat floats below 1e-38 as zero on this thread.

    Masked attention weights are that small, and x86 CPUs multiply them very slowly. onnxruntime's own switch
    reaches only the thread that opens the first session, and is never turned back.
    """
    with contextlib.ExitStack() as restore:
        if _X86 and sys.platform == "win32":
            restore.callback(_LIBC._controlfp, _LIBC._controlfp(0, 0), _WINDOWS_MASK)
            _LIBC._controlfp(_WINDOWS_FLUSH, _WINDOWS_MASK)
        elif _X86 and _GLIBC:
            before = _Environment()
            _LIBC.fegetenv(before)
            restore.callback(_LIBC.fesetenv, before)
            _LIBC.fesetenv(_Environment(*before[:7], before[7] | _FLUSH_TO_ZERO | _DENORMALS_ARE_ZERO))
        yield


def lower_priority() -> None:
    """Let other threads go ahead of this one, for as long as it lives.

    It is not the very lowest priority, as the thread holds the interpreter's lock now and then.
    """
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.GetCurrentThread.restype = ctypes.c_void_p
        kernel.SetThreadPriority(ctypes.c_void_p(kernel.GetCurrentThread()), _WINDOWS_LOWEST)
    elif sys.platform == "darwin":
        _LIBC.pthread_set_qos_class_self_np(_MACOS_UTILITY, 0)
    elif sys.platform == "linux":
        thread = threading.get_native_id()
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _LINUX_NICER_BY)


def release_freed_memory() -> None:
    """Hand back to the system what glibc would keep, such as the parsed copy of a large vocabulary."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


class FreedMemory:
    """What every search needs again is best kept, so memory is handed back only once the process has grown."""

    def __init__(self) -> None:
        self._least_bytes = 0
        """The process has not been smaller than this since the last release."""

    def release_if_grown(self) -> None:
        size = _resident_bytes()
        if size > self._least_bytes + _GROWTH_BYTES:
            release_freed_memory()
            self._least_bytes = _resident_bytes()
        else:
            self._least_bytes = min(self._least_bytes, size)


def _resident_bytes() -> int:
    """It is 0 in a sandbox that hides the process from itself."""
    with contextlib.suppress(psutil.Error):
        return psutil.Process().memory_info().rss
    return 0
