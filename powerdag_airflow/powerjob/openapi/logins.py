"""Which app a caller is. All that a login hands out is derived from the gateway's token, so any gateway accepts it.

A 5.1 client sends a token with each call. An older one sends only the app id that its login gave it, so that id is a
secret here. It cannot be worked out from the public id, which is the one that 5.1 clients and workers see.
"""

import hashlib
import hmac
import time
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob.gateway.cluster import id_of

TOKEN_SECONDS = 24 * 3600
WRONG_PASSWORDS_A_MINUTE = 10


class NotLoggedIn(BadInput):
    """A 5.1 client logs in again, and repeats the call."""


class Caller(NamedTuple):
    app: str
    is_old: bool = False
    """Whether its client is older than 5.1."""


class Guesses:
    """Counts the wrong ones in each minute."""

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what = most, what
        self._minute = 0
        self._wrong: Counter[Hashable] = Counter()

    def allow(self, guesser: Hashable) -> None:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._wrong = minute, Counter()
        if self._wrong[guesser] >= self._most:
            raise BadInput(f"too many {self._what} from this address; try again in a minute")

    def count(self, guesser: Hashable) -> None:
        self._wrong[guesser] += 1


class Logins:
    def __init__(self, passwords: Mapping[str, str], gateway_token: str) -> None:
        self.apps = list(passwords)
        self._digests = {app: md5(password) for app, password in passwords.items()}
        # With the password in it, a new password ends the logins that the old one gave.
        self._keys = {
            app: _sign(gateway_token.encode(), f"powerjob-client {digest} {app}")
            for app, digest in self._digests.items()
        }
        self._by_public_id = {str(id_of(app)): app for app in passwords}
        self._guesses = Guesses(WRONG_PASSWORDS_A_MINUTE, "wrong passwords")

    def check(self, app: str, password_md5: str, address: str) -> None:
        guesser = address, app if app in self._digests else None
        self._guesses.allow(guesser)
        if not (_same(password_md5.lower(), self._digests.get(app, "-" * 32)) and app in self._digests):
            self._guesses.count(guesser)
            raise BadInput("the gateway has no app with this name and password")

    def token(self, app: str) -> str:
        return self._token(app, int(time.time()) + TOKEN_SECONDS)

    def secret_id(self, app: str) -> int:
        return 1 << 62 | int.from_bytes(_sign(self._keys[app], "app id")[:8], "big") >> 2

    def by_token(self, public_id: str, token: str) -> Caller:
        app, until = self._by_public_id.get(public_id), token.partition(".")[0]
        current = until.isdecimal() and len(until) < 19 and int(until) > time.time()
        if app and current and _same(token, self._token(app, int(until))):
            return Caller(app)
        raise NotLoggedIn("the login has expired, or is not this gateway's")

    def by_secret_id(self, given: str) -> Caller:
        for app in self.apps:
            if _same(given, str(self.secret_id(app))):
                return Caller(app, is_old=True)
        raise NotLoggedIn("this client has not logged in at the gateway; make a new PowerJobClient")

    def _token(self, app: str, until: int) -> str:
        return f"{until}.{_sign(self._keys[app], f'token {until}').hex()}"


def md5(password: str) -> str:
    """What a 5.1 client sends in place of the password."""
    return hashlib.md5(password.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _sign(key: bytes, text: str) -> bytes:
    return hmac.digest(key, text.encode(errors="replace"), "sha256")


def _same(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), right.encode())
