"""What the receivers have in common."""

from __future__ import annotations

from typing import Self

from brain.framework.paging import Page
from brain.framework.request import Request
from brain.framework.seen_text import SeenText
from brain.framework.services import Services


class Receiver:
    """A handler's first parameter. Its methods act under the caller's rights."""

    def __init__(self, services: Services, request: Request) -> None:
        self.services = services
        """The engine's parts, which no rights bind. A feature's `tools.py` leaves them to its other modules."""
        self.request = request
        self.warn = request.warn
        self.now = request.now

    @property
    def page(self) -> Page:
        return self.request.page

    @property
    def seen(self) -> SeenText:
        return SeenText(self.services.root, self.request.hashes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        pass
