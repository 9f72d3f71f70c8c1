"""Programs that some tests need and pip cannot bring."""

import os
import shutil

import pytest


def needs(*names, path=None):
    """The path of the first. Where one is missing the test is skipped, except in CI, which must run them all."""
    for name in names:
        if not shutil.which(name, path=path):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return shutil.which(names[0], path=path)
