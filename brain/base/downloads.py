"""The environment variables that decide whether and how a model is downloaded."""

from __future__ import annotations

import os

NETWORK_VARIABLES = ("HF_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE")
_VARIABLES = (*NETWORK_VARIABLES, "SSL_CERT_DIR", "HF_TOKEN", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")


def download_variables() -> dict[str, str]:
    """Return those that this process has."""
    return {name: value for name, value in os.environ.items() if name.upper() in _VARIABLES}


def adopt_download_variables(wanted: dict[str, str]) -> bool:
    """Give this process those of another in place of its own. Returns whether any has changed."""
    present = download_variables()
    for name in present.keys() - wanted.keys():
        os.environ.pop(name, None)
    os.environ.update(wanted)
    return present != wanted
