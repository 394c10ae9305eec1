"""The replies of the tools that read the vault as trees of pages."""

from typing import TypedDict

from brain.base.replies.search import Hit


class PageName(TypedDict):
    id: str
    title: str
    breadcrumb: str


class PageHit(Hit):
    id: str
    breadcrumb: str


class Pages(TypedDict):
    pages: list[PageName]
    total: int


class PageText(PageName):
    path: str
    content: str


class ContextSize(TypedDict):
    name: str
    pages: int


class Contexts(TypedDict):
    contexts: list[ContextSize]
