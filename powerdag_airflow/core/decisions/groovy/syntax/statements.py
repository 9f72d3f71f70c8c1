"""The grammar of statements, and of a whole script."""

from typing import Any

from parsy import ParseError, fail, seq

from powerdag_airflow.core.decisions.groovy.syntax import nodes as n
from powerdag_airflow.core.decisions.groovy.syntax.combinators import (
    Steps,
    Tokens,
    by_next_token,
    by_second_token,
    commas,
    line_break,
    maybe,
    name,
    only_if,
    rule,
    token,
    upcoming,
)
from powerdag_airflow.core.decisions.groovy.syntax.expressions import (
    block,
    command_arguments,
    dotted,
    expression,
    parameter,
    statements,
    type_name,
)
from powerdag_airflow.core.decisions.groovy.syntax.lexer import Token, tokenize

_MODIFIERS = ("def", "final", "static", "private", "public", "protected")
_UNSUPPORTED = {"@": "an annotation", "class": "a class", "interface": "an interface", "trait": "a trait"}
_HINTS = {"and": "; write `&&`", "or": "; write `||`"}
_DESCRIPTIONS = {"end": "end of the script", "newline": "end of the line", "literal": "value", "quote": "string"}

_separator = maybe("newline", ";")
_condition = token("(") >> expression << token(")")
_var = name.bind(lambda found: upcoming.result(None) if found.value == "var" else fail("var"))


def parse(source: str) -> n.Block:
    tokens = Tokens(tokenize(source))
    try:
        return n.Block(0, (statements << token("end")).parse(tokens))
    except ParseError as error:
        raise _unexpected(tokens[error.index]) from None


def _unexpected(found: Token) -> n.Refused:
    if found.kind in _UNSUPPORTED:
        return n.Refused(found.at, f"{_UNSUPPORTED[found.kind]} is not supported in a decision")
    what = _DESCRIPTIONS.get(found.kind) or f"`{found.value or found.kind}`"
    return n.Refused(found.at, f"syntax error: unexpected {what}{_HINTS.get(found.value, '')}")


@rule
def _statements() -> Steps:
    found: list[n.Node] = []
    separated = True
    while True:
        while (yield _separator):
            separated = True
        if (yield upcoming).kind in ("}", "end", "case", "default"):
            return found
        if not separated:
            yield fail("end of statement")
        found.append((yield _statement))
        separated = False


@rule
def _declared_type() -> Steps:
    """What stands before a declared name: the type, if there is one, and the modifiers."""
    modifiers = {found.kind for found in (yield token(*_MODIFIERS).many())}
    declared = yield (type_name | _var) << name.should_fail("name").should_fail("name") | (
        upcoming.result(None) if modifiers else fail("declaration")
    )
    return declared, modifiers


@rule
def _declaration() -> Steps:
    declared, modifiers = yield _declared_type
    if start := (yield maybe("(")):
        variables = yield commas(parameter, 1) << token(")") << token("=") << line_break
        return n.Unpack(start.at, variables, (yield expression), declares=True)
    found = yield name
    if (yield maybe("(")):
        parameters = yield commas(parameter) << token(")") << (token("throws") >> commas(dotted, 1)).optional()
        return n.Method(found.at, declared, found.value, parameters, (yield block))
    if extra := modifiers - {"def", "final"}:
        raise n.Refused(found.at, f"a script's variable cannot be `{min(extra)}`")
    variables = []
    while True:
        value = (yield line_break >> _expression_or_command) if (yield maybe("=")) else None
        variables.append(n.Variable(found.at, declared, found.value, value, "final" in modifiers))
        if not (yield maybe(",")):
            return n.Declare(variables[0].at, variables)
        found = yield line_break >> name


@rule
def _expression_or_command() -> Steps:
    """An expression, or a call with no parentheses such as `println x`."""
    value = yield expression
    following = yield upcoming
    if isinstance(value, n.Name | n.Property) and following.kind in _STARTS_AN_ARGUMENT:
        if following.kind == "name" and following.value in _HINTS:
            raise _unexpected(following)
        return n.Call(value.at, value, (yield command_arguments))
    return value


_STARTS_AN_ARGUMENT = ("name", "literal", "quote", "new", "true", "false", "null", "!")


@rule
def _unpack() -> Steps:
    names = yield token("(") >> commas(name, 2) << token(")") << token("=") << line_break
    variables = [n.Variable(found.at, None, found.value) for found in names]
    return n.Unpack(names[0].at, variables, (yield expression), declares=False)


@rule
def _labelled() -> Steps:
    label = yield name << token(":") << line_break
    return n.Labelled(label.at, label.value, (yield _statement))


@rule
def _if() -> Steps:
    start = yield token("if")
    branches = []
    while True:
        test = yield _condition << line_break
        branches.append((test, (yield _statement)))
        if not (yield _else):
            return n.If(start.at, branches, None)
        if not (yield maybe("if")):
            return n.If(start.at, branches, (yield _statement))


_else = (maybe(";") >> token("else") << line_break).optional()


@rule
def _while() -> Steps:
    start = yield token("while")
    test = yield _condition << line_break
    return n.Loop(start.at, [], test, [], (yield _statement))


@rule
def _do() -> Steps:
    start = yield token("do")
    body = yield block << line_break << token("while")
    return n.Loop(start.at, [], (yield _condition), [], body, test_first=False)


@rule
def _for() -> Steps:
    start = yield token("for") << token("(")
    if variable := (yield ((_var >> parameter | parameter) << token("in", ":")).optional()):
        source = yield expression << token(")") << line_break
        return n.ForIn(start.at, variable, source, (yield _statement))
    setup = yield (_declaration.map(lambda found: [found]) | commas(expression)) << token(";")
    test = yield expression.optional() << token(";")
    updates = yield commas(expression) << token(")") << line_break
    return n.Loop(start.at, setup, test, updates, (yield _statement))


@rule
def _switch() -> Steps:
    start = yield token("switch")
    value = yield _condition << token("{") << line_break
    cases: list[tuple[n.Node, list[n.Node]]] = []
    while label := (yield maybe("case", "default")):
        if cases and cases[-1][0] is None:
            raise n.Refused(label.at, "`default` must be the last case")
        test = (yield expression) if label.kind == "case" else None
        cases.append((test, (yield token(":") >> statements)))
    if cases and not cases[-1][1]:
        yield fail("statement")
    yield token("}")
    return n.Switch(start.at, value, cases)


@rule
def _catch() -> Steps:
    start = yield token("catch") << token("(") << maybe("final", "def")
    types, found = yield seq(type_name.sep_by(token("|"), min=1), name) | name.map(lambda found: ([], found))
    return n.Catch(start.at, types, found.value, (yield token(")") >> block))


@rule
def _try() -> Steps:
    start = yield token("try")
    found = n.Try(start.at, (yield block), (yield _catch.many()), (yield (token("finally") >> block).optional()))
    if not found.catches and not found.cleanup:
        yield fail("catch")
    return found


@rule
def _import() -> Steps:
    start = yield token("import")
    static = yield maybe("static")
    path = (yield dotted).name + (yield (token(".") >> token("*")).result(".*").optional(""))
    alias = yield (token("as") >> name).optional()
    return n.Import(start.at, path, bool(static), alias and alias.value)


@rule
def _enum() -> Steps:
    found = yield token("enum") >> name << token("{") << line_break
    constants = yield commas(name << line_break) << maybe(",", ";") << line_break
    if not (yield maybe("}")):
        raise n.Refused((yield upcoming).at, "an enum may hold plain constants only")
    return n.Enum(found.at, found.value, [constant.value for constant in constants])


def _may_declare(tokens: Tokens, at: int) -> bool:
    """A quick look: after a type's name comes a name, its type arguments or `[]`."""
    while tokens[at].kind == "name" and tokens[at + 1].kind == ".":
        at += 2
    return tokens[at].kind == "name" and tokens[at + 1].kind in ("name", "<", "[")


def _keyword(keyword: str, build: Any, *parts: Any) -> Any:
    return seq(token(keyword).map(lambda found: found.at), *parts).combine(build)


def _jump(keyword: str) -> Any:
    return _keyword(keyword, lambda at, label: n.Jump(at, keyword, label and label.value), maybe("name"))


_statement: Any = by_next_token(
    {
        **dict.fromkeys(_MODIFIERS, _declaration),
        "name": by_second_token({":": _labelled}, only_if(_may_declare, _declaration) | _expression_or_command),
        "(": _unpack | expression,
        "{": block | expression,
        "if": _if,
        "while": _while,
        "do": _do,
        "for": _for,
        "switch": _switch,
        "try": _try,
        "import": _import,
        "enum": _enum,
        "break": _jump("break"),
        "continue": _jump("continue"),
        "return": _keyword("return", n.Return, expression.optional()),
        "throw": _keyword("throw", n.Throw, expression),
        "assert": _keyword("assert", n.Assert, expression, (token(":", ",") >> line_break >> expression).optional()),
    },
    expression,
)
statements.become(_statements)
