"""Which addresses stay on this machine."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def travels_unencrypted(url: str) -> bool:
    """Whether requests to the URL go to another machine in plain HTTP. Raises ValueError if it is no URL."""
    parts = urlsplit(url.strip())
    return parts.scheme == "http" and not is_loopback(parts.hostname or "")
