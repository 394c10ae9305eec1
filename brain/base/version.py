"""The version of the distribution."""

VERSION = "2.0.0"
