"""The version of the distribution."""

VERSION = "1.0.0"
