"""Threads that work in the background."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable


def core_count() -> int:
    """Return how many cores this process may use."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1


def start(work: Callable[..., None], *arguments: object, name: str = "") -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True, name=name or work.__qualname__)
    thread.start()
    return thread
