"""Runs statements, closures and a script's own methods. A statement's value is what it gives when it comes last."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.evaluator import DELEGATE, Evaluator, Frame
from powerdag_airflow.core.decisions.groovy.runtime.casts import NO_FIT, Type, cast, fit
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, type_name
from powerdag_airflow.core.decisions.groovy.runtime.compare import truth
from powerdag_airflow.core.decisions.groovy.runtime.containers import LISTS, items, listed
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.operators import is_case
from powerdag_airflow.core.decisions.groovy.runtime.text import text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import Array, Closure
from powerdag_airflow.core.decisions.groovy.syntax import nodes as n

_DECLARATIONS = (n.Import, n.Method, n.Enum)
_DEFAULT = object()


class _Leave(Exception):
    """`return` with its value, or `break` or `continue` with its label."""

    def __init__(self, keyword: str, value: Any) -> None:
        self.keyword, self.value = keyword, value


class Interpreter(Evaluator):
    def body(self, node: n.Block, frame: Frame) -> Any:
        budget.tick()
        try:
            return self.statements(node.statements, frame)
        except _Leave as leave:
            return leave.value

    def statements(self, nodes: Iterable[n.Node], frame: Frame) -> Any:
        value = None
        for node in nodes:
            if not isinstance(node, _DECLARATIONS):
                value = self.run(node, frame)
        return value

    def run_block(self, node: n.Block, frame: Frame) -> Any:
        return self.statements(node.statements, frame)

    def run_declare(self, node: n.Declare, frame: Frame) -> Any:
        for variable in node.variables:
            wanted = self.type_of(variable.type)
            if variable.value:
                value = self.typed(self.run(variable.value, frame), variable.type)
            else:
                value = cast(0, wanted) if wanted and wanted.element.primitive and not wanted.array else None
            frame[id(variable)] = [value]
        return value

    def run_unpack(self, node: n.Unpack, frame: Frame) -> Any:
        source = self.run(node.value, frame)
        for index, variable in enumerate(node.variables):
            value = invoke(source, "getAt", index)
            if node.declares:
                frame[id(variable)] = [self.typed(value, variable.type)]
            else:
                self.store(variable, frame, value)
        return source

    def run_if(self, node: n.If, frame: Frame) -> Any:
        for test, body in node.branches:
            if truth(self.run(test, frame)):
                return self.run(body, frame)
        return self.run(node.otherwise, frame) if node.otherwise else None

    def repeat(self, turns: Iterator[None], body: n.Node, frame: Frame, label: str | None) -> None:
        for _ in turns:
            budget.tick()
            try:
                self.run(body, frame)
            except _Leave as leave:
                if leave.keyword == "return" or leave.value not in (None, label):
                    raise
                if leave.keyword == "break":
                    return

    def run_loop(self, node: n.Loop, frame: Frame, label: str | None = None) -> None:
        def turns() -> Iterator[None]:
            if not node.test_first:
                yield
            while not node.test or truth(self.run(node.test, frame)):
                yield
                self.statements(node.updates, frame)

        self.statements(node.setup, frame)
        self.repeat(turns(), node.body, frame, label)

    def run_forin(self, node: n.ForIn, frame: Frame, label: str | None = None) -> None:
        def turns() -> Iterator[None]:
            for item in items(self.run(node.source, frame)):
                cell[0] = self.typed(item, node.variable.type)
                yield

        cell = frame[id(node.variable)] = [None]
        self.repeat(turns(), node.body, frame, label)

    def run_labelled(self, node: n.Labelled, frame: Frame) -> None:
        loop = self.run_loop if isinstance(node.statement, n.Loop) else self.run_forin
        loop(node.statement, frame, node.label)

    def run_switch(self, node: n.Switch, frame: Frame) -> Any:
        subject, matched = self.run(node.value, frame), False
        try:
            for test, body in node.cases:
                matched = matched or test is None or is_case(self.run(test, frame), subject)
                if not matched:
                    continue
                if body and body[-1][1:] == ("break", None):
                    return self.statements(body[:-1], frame)
                value = self.statements(body, frame)
                if test is None:
                    return value
        except _Leave as leave:
            if (leave.keyword, leave.value) != ("break", None):
                raise
        return None

    def run_try(self, node: n.Try, frame: Frame) -> Any:
        try:
            value = self.guarded(node, frame)
        except (Thrown, _Leave):
            # `finally` does not run when one of our limits is hit, since a `return` in it would hide that.
            if node.cleanup:
                self.run(node.cleanup, frame)
            raise
        if node.cleanup:
            self.run(node.cleanup, frame)
        return value

    def guarded(self, node: n.Try, frame: Frame) -> Any:
        try:
            return self.run(node.body, frame)
        except Thrown as thrown:
            for catch in node.catches:
                caught = [self.program.types[id(name)].element for name in catch.types] or [BY_SIMPLE_NAME["Exception"]]
                if any(kind.holds(thrown) for kind in caught):
                    frame[id(self.program.variables[id(catch)])] = [thrown.with_traceback(None)]
                    return self.run(catch.body, frame)
            raise

    def run_jump(self, node: n.Jump, frame: Frame) -> None:
        raise _Leave(node.keyword, node.label)

    def run_return(self, node: n.Return, frame: Frame) -> None:
        raise _Leave("return", self.run(node.value, frame) if node.value else None)

    def run_throw(self, node: n.Throw, frame: Frame) -> None:
        value = self.run(node.value, frame)
        raise value if isinstance(value, Thrown) else Thrown(None, f"cannot throw a {type_name(value)}")

    def run_assert(self, node: n.Assert, frame: Frame) -> None:
        if not truth(self.run(node.test, frame)):
            throw("AssertionError", text_of(self.run(node.message, frame)) if node.message else "an assertion failed")

    def match(self, parameters: list[n.Variable], arguments: Sequence[Any]) -> list[Any] | None:
        """A value for each parameter, or None if the arguments do not fit."""
        types = [self.type_of(parameter.type) for parameter in parameters]
        given, last = list(arguments), len(parameters) - 1
        if parameters and (kind := types[-1]) and (parameters[-1].rest or kind.array) and len(given) >= last:
            types[-1] = Type(kind.element, array=True)
            if len(given) != last + 1 or not (given[-1] is None or type(given[-1]) is Array):
                rest = [fit(value, Type(kind.element)) for value in given[last:]]
                given[last:] = [NO_FIT if NO_FIT in rest else Array(kind.element.simple, rest)]
        optional = [index for index, parameter in enumerate(parameters) if parameter.value]
        if not given and len(parameters) == 1 and not optional:
            given = [None]
        missing = len(parameters) - len(given)
        if not 0 <= missing <= len(optional):
            return None
        for index in optional[len(optional) - missing :]:
            given.insert(index, _DEFAULT)
        values = [value if value is _DEFAULT else fit(value, kind) for value, kind in zip(given, types, strict=True)]
        return None if any(value is NO_FIT for value in values) else values

    def enter(self, parameters: list[n.Variable], values: list[Any], body: n.Block, frame: Frame) -> Any:
        for parameter, value in zip(parameters, values, strict=True):
            default = value is _DEFAULT
            frame[id(parameter)] = [self.typed(self.run(parameter.value, frame), parameter.type) if default else value]
        return self.body(body, frame)

    def call_method(self, name: str, *arguments: Any) -> Any:
        fitting = [
            (method, values)
            for method in self.program.methods[name]
            if (values := self.match(method.parameters, arguments)) is not None
        ]
        if len(fitting) > 1:
            fitting = [pair for pair in fitting if self.fits_exactly(pair[0], arguments)]
            if len(fitting) != 1:
                unsupported(f"choosing between these overloads of `{name}`")
        if not fitting:
            throw("MissingMethodException", f"`{name}` does not take ({', '.join(map(type_name, arguments))})")
        method, values = fitting[0]
        value = self.enter(method.parameters, values, method.body, {})
        return None if method.returns and method.returns.name == "void" else self.typed(value, method.returns)

    def fits_exactly(self, method: n.Method, arguments: Sequence[Any]) -> bool:
        kinds = [(kind := self.type_of(parameter.type)) and kind.kind for parameter in method.parameters]
        return kinds == [type(value) for value in arguments]

    def run_lambda(self, node: n.Lambda, frame: Frame) -> Closure:
        parameters = [self.program.variables[id(node)]] if node.parameters is None else node.parameters
        captured = dict(frame)
        budget.account(captured, len(captured) * budget.ITEM_BYTES)

        def call(*arguments: Any) -> Any:
            values = self.match(parameters, arguments)
            if values is None and len(arguments) == 1 and type(arguments[0]) in LISTS:
                values = self.match(parameters, listed(arguments[0]))
            if values is None:
                throw("MissingMethodException", f"the closure does not take ({', '.join(map(type_name, arguments))})")
            return self.enter(parameters, values, node.body, dict(captured))

        def with_delegate(value: Any) -> Closure:
            if DELEGATE in captured:
                unsupported("`with` inside `with`")
            return self.run_lambda(node, {**captured, DELEGATE: [value]})

        return Closure(call, len(parameters), with_delegate)
