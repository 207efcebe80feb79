"""The one place where truegreen's version is written."""

VERSION = "0.2.0"
