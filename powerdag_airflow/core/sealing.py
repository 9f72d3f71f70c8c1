"""Encrypts the passwords that a saved report needs for a resume, with a key that stays with the user."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

KEY_VARIABLE = "POWERDAG_KEY_FILE"
NOT_KEPT = "not kept"
"""In place of the encrypted text, where a report has its passwords hidden for good."""


def key_file() -> Path:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    return Path(os.environ.get(KEY_VARIABLE) or settings / "powerdag" / "key")


def seal(value: object) -> str | None:
    """Makes the key if there is none yet. None where it cannot: the report is still worth having."""
    from cryptography.fernet import Fernet

    path = key_file()
    with suppress(OSError, ValueError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Only its owner can read a temporary file, and a link never replaces a key that another run has just made.
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as new, suppress(FileExistsError):
                new.write(Fernet.generate_key())
                os.link(new.name, path)
        return Fernet(path.read_bytes()).encrypt(json.dumps(value).encode()).decode()
    return None


def unseal(text: str) -> Any:
    """None if this user's key does not open it."""
    from cryptography.fernet import Fernet, InvalidToken

    with suppress(OSError, ValueError, InvalidToken):
        return json.loads(Fernet(key_file().read_bytes()).decrypt(text))
    return None
