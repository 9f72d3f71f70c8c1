"""Reads what an operator class takes from its source, since a check must import neither providers nor users' code."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.processors import functions
from powerdag_airflow.core.processors.folders import Folders

ROOT = "BaseOperator"
_MOST_CLASSES = 50  # Ends a walk through source whose names go round in a circle.


@dataclass
class OperatorSource:
    """What a class and its ancestors declare."""

    classes: list[str] = field(default_factory=list)
    types: dict[str, set[str]] = field(default_factory=dict)
    """For each argument, the names in its annotation's union, such as {"timedelta", "None"}."""
    of_the_task: set[str] = field(default_factory=set)
    """The arguments that only BaseOperator declares."""
    required: list[str] | None = None
    executes: bool = False
    complete: bool = True
    """False if it may take arguments that the source does not show."""


def read(reference: str, folders: Folders) -> OperatorSource:
    source = OperatorSource()
    module, _, name = reference.partition(":")
    waiting, root = [(module, name)], None
    while waiting and len(source.classes) < _MOST_CLASSES:
        found = _definition(*waiting.pop(0), folders, frozenset())
        if found is None:
            source.complete = False
        elif found[1].name == ROOT and found[0].startswith("airflow."):
            root = found[1]
        else:
            module, definition = found
            _add(source, definition)
            bases = (ast.unparse(base).partition("[")[0] for base in definition.bases)
            waiting[:0] = [(module, base) for base in bases if base not in ("ABC", "Generic", "object")]
    source.complete = source.complete and not waiting
    if root and (init := _method(root, "__init__")):
        source.classes.append(ROOT)
        source.of_the_task = {each.arg for each in _arguments(init)} - source.types.keys()
    return source


def _add(source: OperatorSource, definition: ast.ClassDef) -> None:
    source.classes.append(definition.name)
    source.executes = source.executes or _method(definition, "execute") is not None
    init = _method(definition, "__init__")
    # A decorator may write the constructor, as a dataclass's does, or wrap it. Airflow's own adds no argument.
    if any("apply_defaults" not in ast.unparse(each) for each in (init or definition).decorator_list):
        source.complete = False
    if init is None:
        return
    for argument in _arguments(init):
        source.types[argument.arg] = source.types.get(argument.arg) or set(_union(argument.annotation))
    if source.required is None:  # Those of an ancestor may be filled in on the way up.
        spec = init.args
        source.required = [each.arg for each in spec.args[1 : len(spec.args) - len(spec.defaults)]]
        source.required += [
            each.arg for each, given in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if not given
        ]
    if init.args.kwarg and _reads(init, init.args.kwarg.arg):
        source.complete = False


def _reads(init: ast.FunctionDef, rest: str) -> bool:
    """Whether it does more with its `**kwargs` than to look into them, add to them and pass them up."""
    harmless: list[ast.AST] = []
    for node in ast.walk(init):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if node.func.attr == "__init__":
                harmless += [each.value for each in node.keywords if each.arg is None]
            elif node.func.attr in ("get", "setdefault"):
                harmless.append(node.func.value)
        elif isinstance(node, ast.Compare):
            harmless += node.comparators
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            harmless.append(node.value)
    uses = [node for node in ast.walk(init) if isinstance(node, ast.Name) and node.id == rest]
    return not uses or any(use not in harmless for use in uses)


def _method(definition: ast.ClassDef, name: str) -> ast.FunctionDef | None:
    methods = [each for each in definition.body if isinstance(each, ast.FunctionDef) and each.name == name]
    return methods[-1] if methods else None


def _arguments(init: ast.FunctionDef) -> list[ast.arg]:
    return [*init.args.args[1:], *init.args.kwonlyargs]


def _union(annotation: ast.expr | None) -> Iterator[str]:
    match annotation:
        case ast.BinOp(left=left, right=right):
            yield from (*_union(left), *_union(right))
        case ast.Subscript(value=outer, slice=inner) if set(_union(outer)) & {"Optional", "Union"}:
            for each in inner.elts if isinstance(inner, ast.Tuple) else [inner]:
                yield from _union(each)
        case ast.Subscript(value=outer):
            yield from _union(outer)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            yield name


def _definition(module: str, name: str, folders: Folders, seen: frozenset[str]) -> tuple[str, ast.ClassDef] | None:
    """Follows imports, also those for type checkers, by which Airflow declares what it exports lazily."""
    try:
        file = None if module in seen else functions.file_of(module, folders)
        statements = _statements(file, functions.version_of(file)) if file and file.endswith(".py") else ()
    except (BadInput, OSError, SyntaxError, ValueError):
        return None
    for statement in statements:
        if isinstance(statement, ast.ClassDef):
            if statement.name == name:
                return module, statement
            continue
        package = f"{module}.__init__" if Path(file or "").stem == "__init__" else module
        above = package.split(".")[: -statement.level] if statement.level else []
        origin = ".".join(filter(None, [*above, statement.module]))
        for alias in statement.names:
            if (alias.asname or alias.name) == name and (
                found := _definition(origin, alias.name, folders, seen | {module})
            ):
                return found
    return None


@lru_cache(maxsize=256)
def _statements(file: str, _version: object) -> tuple[ast.ClassDef | ast.ImportFrom, ...]:
    def within(parent: ast.AST) -> Iterator[ast.ClassDef | ast.ImportFrom]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.ClassDef | ast.ImportFrom):
                yield node
            elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
                yield from within(node)

    return tuple(within(ast.parse(Path(file).read_bytes())))
