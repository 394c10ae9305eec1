"""The child process that opens attachments. Each task imports only the libraries that it needs."""

from __future__ import annotations

import base64
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import psutil

from indexer.attachments.kinds import Kind
from indexer.attachments.limits import MB, Limits
from indexer.attachments.source import Unreadable, opened
from indexer.base.child import Message, serve

Send = Callable[[Message], None]


@dataclass(frozen=True, slots=True)
class Job:
    file: BinaryIO
    kind: Kind
    limits: Limits
    send: Send

    def step(self, done: int, total: int, seconds: float = 0) -> None:
        """Report progress, which restarts the parent's clock; `seconds` replaces the usual allowance once."""
        self.send({"step": [done, total], "seconds": seconds})


def text(job: Job) -> Message:
    from indexer.attachments import pdf

    with pdf.document(job.file) as document:
        pages, shortfall = pdf.texts(document, job.limits)
    return {"pages": pages, "shortfall": shortfall}


def preview(job: Job, page: int) -> Message:
    from indexer.attachments import pdf, pictures

    if job.kind == "pdf":
        with pdf.document(job.file) as document:
            image, pages = pdf.render(document, page, pictures.PREVIEW_SIDE), len(document)
    else:
        image, pages = pictures.load(job.file, job.limits, pictures.PREVIEW_SIDE, page)
    data, media_type, (width, height) = pictures.encode(image)
    encoded = base64.b64encode(data).decode()
    return {"base64": encoded, "media_type": media_type, "width": width, "height": height, "pages": pages}


def recognise(job: Job) -> Message:
    from indexer.attachments import ocr

    pages, shortfall = (ocr.read_scans if job.kind == "pdf" else ocr.read_picture)(job.file, job.limits, job.step)
    return {"origin": "ocr", "pages": pages, "shortfall": shortfall}


def transcribe(job: Job, model: str) -> Message:
    from indexer.attachments import speech

    transcript, shortfall = speech.transcribe(job.file, model, job.limits, job.step)
    return {"origin": "transcript", "pages": {"1": transcript} if transcript else {}, "shortfall": shortfall}


_TASKS: dict[str, Callable[..., Message]] = {task.__name__: task for task in (text, preview, recognise, transcribe)}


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
    arguments = request["arguments"]
    kind = arguments.pop("kind")
    try:
        with opened(Path(request["location"]), limits.bytes_for(kind)) as file:
            return _TASKS[request["task"]](Job(file, kind, limits, send), **arguments)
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
    limits, memory, working = Limits(**job["limits"]), job["memory"], threading.Event()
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
