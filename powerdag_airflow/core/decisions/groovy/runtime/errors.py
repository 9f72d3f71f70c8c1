"""The two ways in which a running script stops: an exception that it may catch, and one that it may not."""

from typing import NoReturn

from powerdag_airflow.core.errors import JobFailed


class Thrown(Exception):
    """A Java exception, named by its class's simple name.

    Unless `exact`, the message is in our words and not the JVM's, so no answer may depend on it. With no `kind`, all
    that is known is that it is a RuntimeException.
    """

    at: int | None = None
    cause: "Thrown | None" = None

    def __init__(self, kind: str | None, message: object, exact: bool = False) -> None:
        self.kind, self.message, self.exact = kind, message, exact


class Unsupported(JobFailed):
    """We cannot tell what Groovy would do, so the node fails instead of guessing."""

    at: int | None = None

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is not supported")


class UnknownText(Unsupported):
    """Text that only the JVM knows was needed. It may still be printed or kept."""


def throw(kind: str | None, message: str, exact: bool = False) -> NoReturn:
    raise Thrown(kind, message, exact)


def unsupported(what: str) -> NoReturn:
    raise Unsupported(what)
