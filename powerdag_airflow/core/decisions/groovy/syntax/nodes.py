"""The syntax tree. `at` is an offset into the script."""

from collections.abc import Iterator
from typing import Any, NamedTuple

Node = Any


class Refused(Exception):
    """The script cannot be run as Groovy would run it."""

    def __init__(self, at: int, reason: str) -> None:
        self.at, self.reason = at, reason


class TypeName(NamedTuple):
    at: int
    name: str
    array: bool = False
    arguments: tuple[str, ...] = ()


class Literal(NamedTuple):
    at: int
    value: Any


class Template(NamedTuple):
    at: int
    parts: list[Node]


class Name(NamedTuple):
    at: int
    name: str


class ListOf(NamedTuple):
    at: int
    items: list[Node]


class MapOf(NamedTuple):
    at: int
    entries: list[Node]


class Pair(NamedTuple):
    """`key: value`, or `*: value` when there is no key."""

    at: int
    key: Node | None
    value: Node


class Spread(NamedTuple):
    at: int
    value: Node


class Property(NamedTuple):
    at: int
    target: Node
    dot: str
    name: Node


class Index(NamedTuple):
    at: int
    target: Node
    key: Node
    safe: bool


class Call(NamedTuple):
    at: int
    callee: Node
    arguments: list[Node]


class MethodReference(NamedTuple):
    at: int
    target: Node
    name: str


class New(NamedTuple):
    at: int
    type: TypeName
    arguments: list[Node]


class NewArray(NamedTuple):
    at: int
    type: TypeName
    size: Node


class Unary(NamedTuple):
    at: int
    operator: str
    value: Node


class Step(NamedTuple):
    """`++` or `--`."""

    at: int
    operator: str
    target: Node
    prefix: bool


class Binary(NamedTuple):
    at: int
    operator: str
    left: Node
    right: Node


class TypeOperation(NamedTuple):
    """`as`, `instanceof`, `!instanceof`, or a Java `cast`."""

    at: int
    operator: str
    value: Node
    type: TypeName


class Conditional(NamedTuple):
    """The ternary operator, or the elvis operator when `then` is missing."""

    at: int
    test: Node
    then: Node | None
    otherwise: Node


class Assign(NamedTuple):
    at: int
    operator: str
    target: Node
    value: Node


class Variable(NamedTuple):
    """A declared variable or a parameter, with its first or default value."""

    at: int
    type: TypeName | None
    name: str
    value: Node | None = None
    final: bool = False
    rest: bool = False


class Block(NamedTuple):
    at: int
    statements: list[Node]


class Lambda(NamedTuple):
    """A closure. With no parameter list, it has `it`."""

    at: int
    parameters: list[Variable] | None
    body: Block


class Declare(NamedTuple):
    at: int
    variables: list[Variable]


class Unpack(NamedTuple):
    at: int
    variables: list[Variable]
    value: Node
    declares: bool


class If(NamedTuple):
    at: int
    branches: list[tuple[Node, Node]]
    otherwise: Node | None


class Loop(NamedTuple):
    """`while`, `do ... while` and the three-part `for`."""

    at: int
    setup: list[Node]
    test: Node | None
    updates: list[Node]
    body: Node
    test_first: bool = True


class ForIn(NamedTuple):
    at: int
    variable: Variable
    source: Node
    body: Node


class Labelled(NamedTuple):
    at: int
    label: str
    statement: Node


class Switch(NamedTuple):
    """A case with no value is the default."""

    at: int
    value: Node
    cases: list[tuple[Node | None, list[Node]]]


class Catch(NamedTuple):
    at: int
    types: list[TypeName]
    name: str
    body: Block


class Try(NamedTuple):
    at: int
    body: Block
    catches: list[Catch]
    cleanup: Block | None


class Jump(NamedTuple):
    at: int
    keyword: str
    label: str | None


class Return(NamedTuple):
    at: int
    value: Node | None


class Throw(NamedTuple):
    at: int
    value: Node


class Assert(NamedTuple):
    at: int
    test: Node
    message: Node | None


class Import(NamedTuple):
    at: int
    path: str
    static: bool
    alias: str | None


class Method(NamedTuple):
    at: int
    returns: TypeName | None
    name: str
    parameters: list[Variable]
    body: Block


class Enum(NamedTuple):
    at: int
    name: str
    constants: list[str]


def walk(root: Node) -> Iterator[Node]:
    """Every node of a tree, parents first."""
    pending = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, tuple | list):
            if hasattr(item, "at"):
                yield item
            pending.extend(reversed(item))
