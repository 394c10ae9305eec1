"""A hook must never hold up or fail the client that runs it."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SECONDS = 1.6
"""The rest of two seconds is for starting Python, and for the plugin's launcher."""


@contextmanager
def never_in_the_way() -> Iterator[None]:
    """End the process when the time is up, and let no failure set an exit status."""
    timer = threading.Timer(_SECONDS, _give_up)
    timer.daemon = True
    timer.start()
    try:
        yield
        sys.stdout.flush()
    except SystemExit:
        pass  # The command has said what was wrong.
    except Exception as error:
        print(f"brain: The hook failed ({type(error).__name__}). Run `brain doctor`.", file=sys.stderr)
    finally:
        timer.cancel()


def _give_up() -> None:
    with suppress(OSError):
        os.write(2, b"brain: The vault was not ready in time, so there is no briefing.\n")
    os._exit(0)
