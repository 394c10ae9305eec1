"""What the bundle and the plugin start: `server.py CHANGES VAULT...`. Their settings cannot be spelled as options."""

import sys

from brain.cli import main

changes, *vaults = sys.argv[1:]
mode = "write" if changes == "true" else "read"
main(["mcp", "--mode", mode, "--replies", "text", *(f"--vault={vault}" for vault in vaults)])
