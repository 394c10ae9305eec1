"""The child process that opens attachments. It imports a format's reader when it first meets such a file."""

from __future__ import annotations

import base64
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from types import ModuleType

import psutil

from indexer.base.child import Message, serve
from indexer.formats.limits import MB, Limits
from indexer.formats.opening import Unreadable, opened
from indexer.formats.reading import Source

Send = Callable[[Message], None]


def read(reader: ModuleType, source: Source, request: Message) -> Message:
    text = reader.read(source)
    return {"pages": text.pages, "shortfall": text.shortfall, "withheld": text.withheld}


def preview(reader: ModuleType, source: Source, request: Message) -> Message:
    from indexer.formats import pictures

    image, pages = reader.preview(source, request["page"])
    data, media_type, (width, height) = pictures.encode(image)
    encoded = base64.b64encode(data).decode()
    return {"base64": encoded, "media_type": media_type, "width": width, "height": height, "pages": pages}


def recognise(reader: ModuleType, source: Source, request: Message) -> Message:
    return asdict(reader.recognise(source))


_TASKS = {task.__name__: task for task in (read, preview, recognise)}


def _out_of_memory(most: int) -> Message:
    problem = f"Reading it took more than {most // MB:,} MB of memory; split it, or save a simpler copy."
    return {"problem": problem, "cause": "too_large", "fatal": True}


def _watch_memory(most: int, working: threading.Event, send: Send) -> None:
    # Resource limits would count the address space that libraries only reserve, and hold on Linux alone.
    process = psutil.Process()
    while working.wait() and process.memory_info().rss <= most:
        time.sleep(0.02)
    send(_out_of_memory(most))
    os._exit(1)


def _run(request: Message, limits: Limits, memory: int, send: Send) -> Message:
    def report(done: int, total: int, seconds: float) -> None:
        send({"step": [done, total], "seconds": seconds})

    location = Path(request["location"])
    try:
        with opened(location, request["most_bytes"]) as file:
            source = Source(file, limits, report, request.get("speech_model", ""), location.suffix.lower())
            return _TASKS[request["task"]](import_module(request["reader"]), source, request)
    except Unreadable as error:
        return {"problem": str(error), "cause": error.cause}
    except MemoryError:
        return _out_of_memory(memory)
    except ImportError as error:
        problem = f"The library {error.name or 'that reads it'} does not load; reinstall brain with its media extra."
        return {"problem": problem, "cause": "unavailable", "fatal": True}
    except Exception as error:  # Parsers raise anything on a damaged file, and their messages may quote it.
        problem = f"It is damaged ({type(error).__name__}); save a fresh copy."
        return {"problem": problem, "cause": "broken", "fatal": True}


def _answer(job: Message, send: Send) -> None:
    limits = Limits(**job["limits"])
    memory = job["memory"]
    working = threading.Event()
    threading.Thread(target=_watch_memory, args=(memory, working, send), daemon=True).start()
    send({"ready": True})
    for line in sys.stdin.buffer:
        working.set()
        answer = _run(json.loads(line), limits, memory, send)
        working.clear()
        # What one file left behind must not be charged to the next.
        send({"fatal": psutil.Process().memory_info().rss > memory // 2} | answer)


if __name__ == "__main__":
    serve(_answer)
