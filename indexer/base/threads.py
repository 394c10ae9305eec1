"""Threads that work in the background."""

from __future__ import annotations

import threading
from collections.abc import Callable


def start(work: Callable[..., None], *arguments: object, name: str = "") -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True, name=name or work.__qualname__)
    thread.start()
    return thread
