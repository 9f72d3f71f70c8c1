"""The grammar of types and expressions."""

from typing import Any

from parsy import fail, forward_declaration, seq, success

from powerdag_airflow.core.decisions.groovy.runtime.values import Long
from powerdag_airflow.core.decisions.groovy.syntax import nodes as n
from powerdag_airflow.core.decisions.groovy.syntax.combinators import (
    Steps,
    by_next_token,
    by_second_token,
    commas,
    line_break,
    maybe,
    name,
    remembered,
    rule,
    token,
    upcoming,
)
from powerdag_airflow.core.decisions.groovy.syntax.lexer import KEYWORDS, Token

PRIMITIVES = ("int", "long", "double", "float", "boolean", "char", "short", "byte", "void")
_LEVELS = ("||", "&&", "|", "^", "&", "=~ ==~", "== != <=>", "< <= > >= in !in", "as instanceof !instanceof")
_TIGHT_LEVELS = ("<< >> >>> .. ..<", "+ -", "* / %", "sign", "**", "not")
_PRECEDENCE = {operator: level for level, row in enumerate(_LEVELS + _TIGHT_LEVELS) for operator in row.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "**=", "&=", "|=", "^=", "<<=", ">>=", ">>>=", "?=")
_CONSTANTS = {"true": True, "false": False, "null": None}

statements = forward_declaration()
_prefix = maybe("!", "~", "-", "+", "++", "--")
_infix = maybe(*_PRECEDENCE)
_assignment_or_choice = maybe("?", "?:", *_ASSIGNMENTS)
_path_step = maybe(".", "?.", "*.", ".&", "::", "(", "[", "?[", "{", "++", "--")
dotted = name.sep_by(token("."), min=1).map(lambda parts: n.TypeName(parts[0].at, ".".join(p.value for p in parts)))


@rule
def _type_arguments() -> Steps:
    """Generics mean nothing at run time, so only the names in them are kept."""
    yield token("<")
    depth, names = 1, []
    while depth > 0:
        found = yield dotted | token("<", ">", ">>", ">>>", ",", "?", "[", "]", "extends", "super")
        if isinstance(found, n.TypeName):
            names.append(found.name)
        else:
            depth += found.kind.count("<") - found.kind.count(">")
    return tuple(names)


@rule
def type_name() -> Steps:
    found = yield dotted
    if found.name not in PRIMITIVES and not found.name.rpartition(".")[2][0].isupper():
        yield fail("type")
    arguments = yield _type_arguments.optional(())
    array = yield (token("[") >> token("]")).optional()
    return n.TypeName(found.at, found.name, bool(array), arguments)


@rule
def _expression() -> Steps:
    left = yield _operations
    found = yield _assignment_or_choice
    if not found:
        return left
    right = yield line_break >> expression
    if found.kind == "?":
        return n.Conditional(found.at, left, right, (yield token(":") >> line_break >> expression))
    if found.kind == "?:":
        return n.Conditional(found.at, left, None, right)
    return n.Assign(found.at, found.kind, left, right)


expression = remembered(_expression)


@rule
def _operations() -> Steps:
    """Operands and operators in a row, ordered by precedence with two stacks rather than by recursion."""
    values: list[n.Node] = []
    waiting: list[tuple[int, Token, bool]] = []

    def reduce(down_to: int) -> None:
        while waiting and waiting[-1][0] >= down_to:
            _, operator, unary = waiting.pop()
            right = values.pop()
            values.append(
                _unary(operator, right) if unary else n.Binary(operator.at, operator.kind, values.pop(), right)
            )

    while True:
        while found := (yield _prefix):
            waiting.append((_PRECEDENCE["not" if found.kind in "!~" else "sign"], found, True))
        values.append((yield _operand))
        while (found := (yield _infix)) and found.kind in ("as", "instanceof", "!instanceof"):
            reduce(_PRECEDENCE[found.kind])
            values.append(n.TypeOperation(found.at, found.kind, values.pop(), (yield line_break >> type_name)))
        if not found:
            reduce(0)
            return values[0]
        reduce(_PRECEDENCE[found.kind])
        waiting.append((_PRECEDENCE[found.kind], found, False))
        yield line_break


def _unary(operator: Token, value: n.Node) -> n.Node:
    if operator.kind in ("++", "--"):
        return n.Step(operator.at, operator.kind, value, prefix=True)
    if operator.kind == "-" and isinstance(value, n.Literal) and isinstance(value.value, Long) and value.value == 2**31:
        return n.Literal(operator.at, -(2**31))
    return n.Unary(operator.at, operator.kind, value)


@rule
def _cast() -> Steps:
    target = yield token("(") >> type_name << token(")")
    if target.name not in PRIMITIVES and (yield upcoming).kind in ("+", "-", "[", "++", "--") and target.name.isupper():
        yield fail("cast")
    prefix = yield _prefix
    value = yield _operand
    return n.TypeOperation(target.at, "cast", _unary(prefix, value) if prefix else value, target)


@rule
def _path() -> Steps:
    value = yield _primary
    while found := (yield _path_step):
        if found.kind == "(":
            value = n.Call(value.at, value, _gather_named((yield _items << token(")"))))
        elif found.kind == "{":
            closure = yield _closure_rest
            if isinstance(value, n.Call | n.New):
                value = value._replace(arguments=[*value.arguments, closure])
            else:
                value = n.Call(value.at, value, [closure])
        elif found.kind in ("[", "?["):
            keys = yield commas(expression, 1) << token("]")
            value = n.Index(found.at, value, keys[0] if len(keys) == 1 else n.ListOf(found.at, keys), found.kind != "[")
        elif found.kind in ("++", "--"):
            return n.Step(found.at, found.kind, value, prefix=False)
        elif found.kind in (".&", "::"):
            value = n.MethodReference(found.at, value, (yield name).value)
        else:
            member = yield _member
            value = n.Property(member.at, value, found.kind, member)
    return value


def _gather_named(items: list[n.Node]) -> list[n.Node]:
    """Named arguments become one map, which goes first."""
    named = [item for item in items if isinstance(item, n.Pair)]
    return [n.MapOf(named[0].at, named), *(item for item in items if not isinstance(item, n.Pair))] if named else items


@rule
def _item() -> Steps:
    if star := (yield maybe("*")):
        if (yield maybe(":")):
            return n.Pair(star.at, None, (yield expression))
        return n.Spread(star.at, (yield expression))
    if word := (yield _word_key):
        return n.Pair(
            word.at,
            n.Literal(word.at, _CONSTANTS[word.kind] if word.kind in ("true", "false") else word.value),
            (yield expression),
        )
    value = yield expression
    return n.Pair(value.at, value, (yield expression)) if (yield maybe(":")) else value


_word_key = by_second_token({":": (token("name", *KEYWORDS) << token(":")).optional()}, success(None))
_items = by_next_token({")": success(None).map(lambda _: [])}, commas(_item) << maybe(","))


@rule
def _collection() -> Steps:
    start = yield token("[")
    if (yield maybe(":")):
        yield token("]")
        return n.MapOf(start.at, [])
    items = yield _items << token("]")
    pairs = sum(isinstance(item, n.Pair) for item in items)
    if 0 < pairs < len(items):
        raise n.Refused(start.at, "list items and map entries are mixed")
    return n.MapOf(start.at, items) if pairs else n.ListOf(start.at, items)


@rule
def parameter() -> Steps:
    final = yield maybe("final")
    yield maybe("def")
    declared, rest, found = yield _typed_parameter | name.map(lambda found: (None, None, found))
    default = (yield expression) if (yield maybe("=")) else None
    return n.Variable(found.at, declared, found.value, default, bool(final), bool(rest))


_typed_parameter = seq(type_name, maybe("..."), name)
_closure_parameters = (line_break >> commas(parameter) << token("->")).optional()


@rule
def _closure_rest() -> Steps:
    start = yield upcoming
    parameters = yield _closure_parameters
    body = yield statements
    yield token("}")
    return n.Lambda(start.at, parameters, n.Block(start.at, body))


@rule
def block() -> Steps:
    start = yield token("{")
    body = yield statements
    yield token("}")
    return n.Block(start.at, body)


@rule
def _lambda() -> Steps:
    start = yield upcoming
    parameters = yield _lambda_head
    body = yield by_next_token({"{": block}, expression.map(lambda value: n.Block(value.at, [value])))
    return n.Lambda(start.at, parameters, body)


_lone_parameter = name.map(lambda found: [n.Variable(found.at, None, found.value)])
_lambda_head = (_lone_parameter | (token("(") >> commas(parameter) << token(")"))) << token("->") << line_break


@rule
def _template() -> Steps:
    start = yield token("quote")
    parts = []
    while True:
        parts.append(n.Literal(start.at, (yield token("text")).value))
        if not (opened := (yield maybe("${"))):
            yield token("end quote")
            return n.Template(start.at, parts)
        if (yield maybe("->")):
            raise n.Refused(opened.at, "a lazy `${-> ...}` is not supported")
        body = yield statements << token("}")
        if len(body) != 1:
            raise n.Refused(opened.at, "`${...}` must hold one expression")
        parts += body


@rule
def _new() -> Steps:
    start = yield token("new")
    created = yield type_name
    if created.array:
        items = yield token("{") >> line_break >> _items << line_break << token("}")
        return n.TypeOperation(start.at, "cast", n.ListOf(start.at, items), created)
    if (yield maybe("[")):
        return n.NewArray(start.at, created._replace(array=True), (yield expression << token("]")))
    return n.New(start.at, created, _gather_named((yield token("(") >> _items << token(")"))))


def _literal(found: Token) -> n.Literal:
    return n.Literal(found.at, _CONSTANTS.get(found.kind, found.value))


_variable = name.map(lambda found: n.Name(found.at, found.value))
_group = token("(") >> expression << token(")")
_plain_member = token("name", "literal").map(_literal)
_member = by_next_token({"name": _plain_member}, line_break >> (_plain_member | _template | _group))
_primaries: dict[str, Any] = {
    **dict.fromkeys(("literal", *_CONSTANTS), token("literal", *_CONSTANTS).map(_literal)),
    "name": by_second_token({"->": _lambda | _variable}, _variable),
    "this": token("this").map(lambda found: n.Name(found.at, "this")),
    "quote": _template,
    "(": _lambda | _group,
    "[": _collection,
    "{": token("{") >> _closure_rest,
    "new": _new,
}
_primary = by_next_token(_primaries, fail("value"))
_operand = by_next_token({"(": _cast | _path}, _path)
command_arguments = commas(_item, 1).map(_gather_named)
