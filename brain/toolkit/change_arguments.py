"""The argument types that tools which change notes share."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

LATER = object()
"""Marks an argument that a tool gained after its release. At its default it is no part of what a request asks, so
that the idempotency keys and approvals that an earlier release stored still fit."""
DryRun = Annotated[bool, LATER, Field(description="Only list the files")]
Daily = Annotated[str, LATER, Field(description="In place of path: today, yesterday or an ISO day")]
Template = Annotated[str, LATER, Field(description="Name or path; a new note starts from it")]
