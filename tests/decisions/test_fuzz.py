"""Damaged scripts get an answer or a clear refusal, and never a traceback. FUZZ_ROUNDS makes the search longer."""

import os
import random
import re
from contextlib import suppress

import pytest

from powerdag_airflow.core.decisions import check
from powerdag_airflow.core.errors import BadInput
from tests.decisions.answers import CONTEXTS, RECORDED, answer

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1000"))
SCRIPTS = [re.findall(r"\w+|\s+|.", case["script"]) for case in RECORDED if "while" not in case["script"]]
PIECES = [
    *sorted({piece for script in SCRIPTS for piece in script}),
    *[
        "'''",
        '"""',
        "${",
        "$/",
        "/$",
        "/*",
        "\\",
        "\\u",
        "\0",
        "\ud800",
        "😀",
        "٣",
        "²",
        "0x",
        "1e999",
        "09",
        "..<",
        "*.",
    ],
]


def damaged(rng):
    pieces = list(rng.choice(SCRIPTS))
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at = rng.randrange(len(pieces) + 1)
        alike = [piece for piece in rng.choice(SCRIPTS) if piece.isalnum() == "".join(pieces[at : at + 1]).isalnum()]
        pieces[at : at + rng.choice([0, 1, 1, 3])] = rng.choice(
            [[], [rng.choice(PIECES)], [rng.choice(alike or PIECES)]]
        )
    return "".join(pieces)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_groovy(seed):
    rng, loaded = random.Random(seed), 0
    for _ in range(ROUNDS):
        script = damaged(rng)
        try:
            check(script, "groovy")
        except BadInput as error:
            assert re.match(r"line \d+, column \d+ of the script: |.*blank", str(error)), script
        else:
            loaded += 1
            assert answer(script, rng.choice(CONTEXTS)) in (True, False, "error")
    assert 0 < loaded < ROUNDS


@pytest.mark.parametrize("language", ["javascript", "jmespath"])
def test_other_languages_refuse_groovy_cleanly(language):
    rng, refused = random.Random(0), 0
    for _ in range(ROUNDS):
        try:
            check(damaged(rng), language)
        except BadInput:
            refused += 1
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize(
    "piece",
    [
        "(",
        "[",
        "{",
        '"${',
        "!",
        "-",
        "a.",
        "1+",
        "a?b:",
        "a=",
        "a->",
        "if(1)",
        "A<",
        "(A)",
        "x:",
        "{a->",
        "1?:",
        "A.B.",
    ],
)
@pytest.mark.parametrize("count", [23, 10_000])
def test_deep_groovy_ends(piece, count):
    closer = {"(": ")", "[": "]", "{": "}", '"${': '}"', "{a->": "}"}.get(piece, "")
    for script in (piece * count + "1" + closer * count, piece * count + "1 1" + closer * count):
        with suppress(BadInput):
            check(script, "groovy")
        assert answer(script, {}) in (True, False, "error")
