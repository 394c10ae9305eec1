"""Where packages come from. uv reads none of pip's settings, so a mirror that pip knows is handed on to it."""

import ast
import os
import subprocess
from pathlib import Path

# Later sections override earlier ones, as in pip.
_SECTIONS = ("global", "install", ":env:")
_SWITCHED_ON = ("1", "true", "yes", "on")


def pip_settings(python: Path) -> dict[str, str]:
    """Return the settings that `pip install` would use, from its files and the environment."""
    command = [str(python), "-X", "utf8", "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    lines = [line.partition("=") for line in listing.splitlines()]
    return {
        key.removeprefix(f"{section}."): ast.literal_eval(value)
        for section in _SECTIONS
        for key, _, value in lines
        if key.startswith(f"{section}.")
    }


def uv_variables(settings: dict[str, str]) -> dict[str, str]:
    """Translate pip's settings into uv's variables. Unlike options, those show no password in a list of processes."""
    variables = {
        "UV_DEFAULT_INDEX": settings.get("index-url", ""),
        "UV_INDEX": " ".join(settings.get("extra-index-url", "").split()),
        "UV_FIND_LINKS": ",".join(settings.get("find-links", "").split()),
        "UV_INSECURE_HOST": " ".join(settings.get("trusted-host", "").split()),
        "SSL_CERT_FILE": settings.get("cert") or os.environ.get("REQUESTS_CA_BUNDLE", ""),
        # Like pip, trust the system's certificates too. A company's proxy or mirror has its own there.
        "UV_TLS_CA_STORE": "system,bundled",
        "ALL_PROXY": settings.get("proxy", ""),
        "UV_HTTP_TIMEOUT": settings.get("timeout", settings.get("default-timeout", "")).partition(".")[0],
    }
    if variables["UV_INDEX"]:
        # pip looks in all of its indexes, and uv by itself only in the first that knows a name.
        variables["UV_INDEX_STRATEGY"] = "unsafe-first-match"
    return {name: value for name, value in variables.items() if value}


def uv_options(settings: dict[str, str]) -> list[str]:
    """Translate those of pip's settings for which uv has no variable."""
    return ["--no-index"] if settings.get("no-index", "").lower() in _SWITCHED_ON else []
