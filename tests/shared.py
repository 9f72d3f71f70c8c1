"""Reference cases kept beside the checkout."""

import json
from pathlib import Path

import pytest

CONFORMANCE = Path(__file__).resolve().parents[2] / "shared" / "conformance"


def cases(name):
    """The cases of one reference file, for `parametrize`; one skipped case where the folder is missing."""
    path = CONFORMANCE / f"{name}.jsonl"
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"../shared/conformance/{path.name} is missing"))]
    found = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    return [pytest.param(case, id=case.get("name", str(number))) for number, case in enumerate(found)]
