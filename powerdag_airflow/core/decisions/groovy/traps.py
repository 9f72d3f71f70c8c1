"""Finds what is valid Groovy but seldom what its writer meant, mostly because context values are text."""

from collections.abc import Iterator

from powerdag_airflow.core.decisions.groovy.names import Program
from powerdag_airflow.core.decisions.groovy.runtime.values import NUMBERS
from powerdag_airflow.core.decisions.groovy.syntax import nodes as n

_ORDERINGS = ("<", "<=", ">", ">=", "<=>")
_CONVERT = "convert it first, as in `.toInteger()` or `.toBigDecimal()`"


def find_traps(program: Program) -> list[tuple[int, str]]:
    return sorted(set(_Traps(program).all()))


class _Traps:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.nodes = list(n.walk(program.tree))
        changed = (node.target for node in self.nodes if isinstance(node, n.Assign | n.Step))
        self.reassigned = {id(program.variables.get(id(target))) for target in changed}

    def is_text(self, node: n.Node) -> bool:
        """Whether the value comes straight from the context."""
        while True:
            match node:
                case n.Name():
                    variable = self.program.variables.get(id(node))
                    if not variable or id(variable) in self.reassigned:
                        return False
                    if variable.type and variable.type.name != "String":
                        return False
                    node = variable.value
                case n.Conditional(then=None):
                    node = node.test
                case n.Call(callee=n.Property(name=n.Literal(value="trim" | "toLowerCase" | "toUpperCase"))):
                    node = node.callee.target
                case n.Call(callee=n.Property(name=n.Literal(value="get" | "getOrDefault"))):
                    return self.is_context(node.callee.target)
                case _:
                    return isinstance(node, n.Property | n.Index) and self.is_context(node.target)

    def is_context(self, node: n.Node) -> bool:
        named = isinstance(node, n.Name) and node.name in ("context", "wfContext")
        return named and id(node) not in self.program.variables

    def all(self) -> Iterator[tuple[int, str]]:
        for node in self.nodes:
            if trap := self.trap(node):
                yield node.at, trap
        statements = [
            node for node in self.program.tree.statements if not isinstance(node, n.Method | n.Import | n.Enum)
        ]
        last = statements[-1] if statements else None
        answer = last.value if isinstance(last, n.Return) else last
        if last is None:
            yield 0, "the script has no statement, so it gives null and fails the node"
        elif isinstance(last, n.If) and not last.otherwise:
            yield last.at, "with no `else`, the script gives null and fails the node when the test is false"
        elif isinstance(answer, n.Assign) and answer.operator == "=" and not isinstance(answer.target, n.Name):
            yield answer.at, "`=` assigns; to compare, write `==`"
        elif isinstance(answer, n.Binary) and answer.operator == "=~":
            yield answer.at, "`=~` gives a Matcher, which fails the node; write `(... =~ ...).find()`"
        elif answer and (self.is_text(answer) or isinstance(answer, n.Template) or _literal(answer, str)):
            yield answer.at, "the script gives text, which fails the node; compare it, as in `== 'true'`"

    def trap(self, node: n.Node) -> str | None:
        match node:
            case (
                n.Binary(operator="+" | "-", left=n.New(type=n.TypeName(name="Date")))
                | n.Call(callee=n.Property(target=n.New(type=n.TypeName(name="Date")), name=n.Literal(value="format")))
            ):
                return "this fails, as PowerJob's Groovy lacks Groovy's date methods; use java.time or SimpleDateFormat"
            case n.Binary():
                return self.operation(node)
            case n.Variable(type=n.TypeName(name=name, array=False)) if self.is_text(node.value):
                return _cast(name)
            case n.TypeOperation(operator="cast") if self.is_text(node.value):
                return _cast(node.type.name)
            case n.TypeOperation(operator="as") if self.is_text(node.value) and node.type.name.lower() == "boolean":
                return _cast("boolean")
            case n.Switch() if self.is_text(node.value) and any(_numeric(test) for test, _ in node.cases):
                return f"a context value is text, and matches no numeric case; {_CONVERT}"
            case n.If() if any(isinstance(test, n.Assign) for test, _ in node.branches):
                return "`=` assigns; to compare, write `==`"
            case n.Call(callee=n.Property(name=n.Literal(value="split")), arguments=[n.Literal(value="." | "|")]):
                return "split() takes a regular expression, in which `.` and `|` are special; use tokenize()"
            case n.Call(callee=n.Property(name=n.Literal(value="get" | "containsKey")), arguments=[key]):
                if self.is_context(node.callee.target) and (isinstance(key, n.Template) or _numeric(key)):
                    return "the context's keys are plain text, so this key is never found; add `.toString()`"
            case n.Property(name=n.Literal(value="size" | "empty")) if self.is_context(node.target):
                called = any(isinstance(other, n.Call) and other.callee is node for other in self.nodes)
                return None if called else "this looks up a key of that name; call size() or isEmpty()"
        return None

    def operation(self, node: n.Binary) -> str | None:
        if not self.is_text(node.left) and not self.is_text(node.right):
            return None
        other = node.right if self.is_text(node.left) else node.left
        if _numeric(other) and node.operator in ("==", "!=", "in", "!in", *_ORDERINGS):
            return f"a context value is text, and is compared with a number; {_CONVERT}"
        if _numeric(other) and node.operator in ("+", "-", "*", "/", "%"):
            return f"a context value is text, so `{node.operator}` does no arithmetic; {_CONVERT}"
        if _literal(other, bool) and node.operator in ("==", "!="):
            return "a context value is text, and never equals a Boolean; compare it with 'true' or 'false'"
        short_number = _literal(other, str) and other.value.replace(".", "", 1).isdigit() and len(other.value) < 6
        if short_number and node.operator in _ORDERINGS:
            return f"text is compared letter by letter, so '9' > '10'; {_CONVERT}"
        return None


def _literal(node: n.Node, *kinds: type) -> bool:
    return isinstance(node, n.Literal) and type(node.value) in kinds


def _numeric(node: n.Node) -> bool:
    match node:
        case n.Unary(operator="-"):
            return _numeric(node.value)
        case n.Binary(operator=".." | "..<" | "*"):
            return _numeric(node.right)
        case n.ListOf(items=[first, *_]):
            return _numeric(first)
    return _literal(node, *NUMBERS)


def _cast(name: str) -> str | None:
    if name in ("boolean", "Boolean"):
        return "any text but the empty one becomes true, even 'false'; use `.toBoolean()`"
    if name.lower() in ("int", "integer", "long", "double", "float", "bigdecimal"):
        return f"a cast does not read a number from text: it fails, or gives a character's code; write `as {name}`"
    return None
