"""The version of the distribution."""

VERSION = "1.1.1"
