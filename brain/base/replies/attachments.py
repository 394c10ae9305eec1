"""The replies of the tools that list attachments and show one."""

from typing import NotRequired, TypedDict


class AboutFile(TypedDict):
    path: str
    kind: str
    format: str
    """Its suffix."""
    bytes: int
    mtime: int
    origin: NotRequired[str]
    """Where its text came from."""


class ListedFile(AboutFile):
    embedded_in: list[str]
    embedded_in_total: NotRequired[int]
    has_text: bool


class Files(TypedDict):
    files: list[ListedFile]
    total: int


class ImageSize(TypedDict):
    width: int
    height: int


class FilePreview(AboutFile):
    page: NotRequired[int]
    pages: NotRequired[int]
    image: NotRequired[ImageSize]
    text: str
