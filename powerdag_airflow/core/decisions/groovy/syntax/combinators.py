"""The few parsy building blocks that a grammar over our tokens needs."""

from collections.abc import Callable, Generator, Mapping
from functools import cache
from typing import Any

from parsy import Parser, Result, generate

from powerdag_airflow.core.decisions.groovy.syntax.lexer import Token

Steps = Generator[Any, Any, Any]


class Tokens(list[Token]):
    """The input of one parse, with what `remembered` rules have found in it."""

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens)
        self.found: dict[int, Any] = {}


def rule(steps: Callable[[], Steps]) -> Any:
    return generate(steps)


@cache
def token(*kinds: str) -> Any:
    def match(tokens: Tokens, index: int) -> Any:
        if tokens[index].kind in kinds:
            return Result.success(index + 1, tokens[index])
        return Result.failure(index, kinds[0])

    return Parser(match)


@cache
def maybe(*kinds: str) -> Any:
    """The next token if it is of one of these kinds, else None. Quicker than `token(...).optional()`."""

    def match(tokens: Tokens, index: int) -> Any:
        return Result.success(index + 1, tokens[index]) if tokens[index].kind in kinds else Result.success(index, None)

    return Parser(match)


def by_next_token(choices: Mapping[str, Any], otherwise: Any) -> Any:
    """Like `alt`, but tries only the rule that can start here."""
    return Parser(lambda tokens, index: choices.get(tokens[index].kind, otherwise)(tokens, index))


def by_second_token(choices: Mapping[str, Any], otherwise: Any) -> Any:
    """The same for the token after the next, which spares a plain name the rules that it cannot start."""
    return Parser(lambda tokens, at: choices.get(tokens[min(at + 1, len(tokens) - 1)].kind, otherwise)(tokens, at))


def remembered(parser: Any) -> Any:
    """Parse each place once, so that backtracking over nested code stays linear."""

    def match(tokens: Tokens, index: int) -> Any:
        if index not in tokens.found:
            tokens.found[index] = parser(tokens, index)
        return tokens.found[index]

    return Parser(match)


def commas(parser: Any, least: int = 0) -> Any:
    return parser.sep_by(token(",") << line_break, min=least)


def only_if(test: Callable[[Tokens, int], bool], parser: Any) -> Any:
    return Parser(lambda tokens, at: parser(tokens, at) if test(tokens, at) else Result.failure(at, "another rule"))


upcoming = Parser(lambda tokens, index: Result.success(index, tokens[index]))
line_break = maybe("newline")
name = token("name")
