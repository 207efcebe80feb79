"""Secrets that are none. Each is put together here, so that no scanner takes this repository for leaking."""

import random
import string

_ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, seed, alphabet=_ALPHANUMERIC):
    return "".join(random.Random(seed).choices(alphabet, k=length))


STRIPE = "sk_" + "live_" + noise(40, "stripe")
AWS_ID = "AK" + "IA" + noise(16, "id", string.ascii_uppercase + "234567")
AWS_SECRET = noise(20, "aws") + "/" + noise(19, "secret")
KEY_LINES = [noise(64, line, _ALPHANUMERIC + "+/") for line in range(25)] + [noise(10, "last") + "=="]
PRIVATE_KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----"])


def parts_of(secret, text):
    """Each run of nine of its characters that the text holds."""
    return [part for start in range(max(len(secret) - 8, 1)) if (part := secret[start : start + 9]) in text]
