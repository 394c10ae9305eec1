"""Whether this CPU can run the LanceDB that is installed. Importing one that it cannot run ends the process."""

from __future__ import annotations

from importlib import metadata

import numpy as np


def lancedb_problem() -> str:
    """Tell why LanceDB cannot run here, with the fix. Returns "" if it can."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    present = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    # numpy names the instructions singly up to 2.3, and by their level from then on.
    is_x86 = bool(present & {"SSE2", "X86_V2"})
    has_avx2 = bool(present & {"AVX2", "X86_V3"})
    if not is_x86 or has_avx2:
        return ""
    if any(metadata.distributions(name="lancedb-compat")):
        return ""
    return (
        "This CPU lacks AVX2, which LanceDB needs. In brain's environment run `pip uninstall lancedb` and "
        "`pip install lancedb-compat`, then `brain stop`; or set the model to `none`."
    )
