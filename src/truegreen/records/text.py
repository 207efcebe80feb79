"""Turn a file, as editors on any system save it, into text."""

import json


def encoding_of(start: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, told from the first four bytes, with or without a byte-order mark."""
    return json.detect_encoding(start)


def decode(data: bytes, errors: str = "strict") -> str:
    """With plain line ends. Raises UnicodeDecodeError."""
    return data.decode(encoding_of(data), errors).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
