"""Base64, digests, URL decoding and random numbers."""

import base64
import hashlib
import random
import re
from functools import partial
from typing import Any
from urllib.parse import unquote_plus

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import Array, Byte, Object, from_units, to_units, wrap


class Random(Object): ...


class Base64Decoder(Object): ...


def _decode_base64(text: str) -> Array:
    if not re.fullmatch(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", text):
        if re.match(r"[A-Za-z0-9+/]*[!-*,\-.:-<>-@\[-`{-~]", text):
            throw("RuntimeException", "bad character in base64 value", exact=True)
        unsupported("decoding Base64 that is not well formed")
    return _bytes_of(text)


def _decode_strictly(_: Base64Decoder, text: str) -> Array:
    """Java's own decoder takes text with no padding, and nothing else that is ill formed."""
    if not re.fullmatch(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?", text):
        throw("IllegalArgumentException", "this is not Base64")
    return _bytes_of(text + "=" * (-len(text) % 4))


def _bytes_of(text: str) -> Array:
    budget.check_items(len(text))
    return Array("byte", [wrap(byte, Byte) for byte in base64.b64decode(text)])


def _digest(text: str, algorithm: str) -> str:
    return hashlib.new(algorithm, from_units(text).encode(errors="replace"), usedforsecurity=False).hexdigest()


def _decode_url(text: str, charset: str) -> Any:
    if charset.upper() != "UTF-8" or re.search(r"%[-+]", text):
        unsupported("this use of URLDecoder")
    if re.search(r"%(?![0-9a-fA-F]{2})", text):
        throw("IllegalArgumentException", "a `%` is not followed by two hexadecimal digits")
    return to_units(unquote_plus(text))


def _below(_: Random, bound: int) -> int:
    return random.randrange(bound) if bound > 0 else throw("IllegalArgumentException", "bound must be positive", True)


define(
    str,
    {
        "decodeBase64()": _decode_base64,
        "md5()": partial(_digest, algorithm="md5"),
        "sha256()": partial(_digest, algorithm="sha256"),
    },
)
define(declare("java.net.URLDecoder"), {"decode(String, String)": _decode_url})
define(declare("java.util.Base64"), {"getDecoder()": Base64Decoder})
define(Base64Decoder, {"decode(String)": _decode_strictly})
define(declare("java.util.Random", Random), {"new()": Random})
define(declare("java.util.concurrent.ThreadLocalRandom"), {"current()": Random})
define(
    Random,
    {
        "nextInt(int)": _below,
        "nextDouble()": lambda _: random.random(),
        "nextBoolean()": lambda _: random.random() < 0.5,
    },
)
