"""Two calls into the C library that Python does not offer. Both do nothing where they are not known to work."""

import contextlib
import ctypes
import platform
import sys
from collections.abc import Iterator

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


def release_freed_memory() -> None:
    """Hand back to the system what glibc would keep, such as the parsed copy of a large vocabulary."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
