"""Works out the value of an expression."""

from collections.abc import Callable
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.names import PRINTERS, Program
from powerdag_airflow.core.decisions.groovy.runtime.casts import Type, as_type, cast
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, Class
from powerdag_airflow.core.decisions.groovy.runtime.compare import truth
from powerdag_airflow.core.decisions.groovy.runtime.containers import SEQUENCES, Map, items, listed
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import accounted, get_property, invoke, is_known
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, UnknownText, Unsupported, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.operators import BINARY, UNARY_METHODS
from powerdag_airflow.core.decisions.groovy.runtime.text import join, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import Array, Closure, GString, StringBuilder, Unknown
from powerdag_airflow.core.decisions.groovy.syntax import nodes as n

# A frame maps the `id` of each declaration to a list of one value, which closures share.
Frame = dict[int, list[Any]]
DELEGATE = 0


class Evaluator:
    """One run of a script. There is a method for each kind of node, named after it."""

    def __init__(self, program: Program, binding: dict[str, Any]) -> None:
        self.program, self.binding = program, binding

    def run(self, node: n.Node, frame: Frame) -> Any:
        try:
            return getattr(self, "run_" + type(node).__name__.lower())(node, frame)
        except (Thrown, Unsupported) as error:
            if error.at is None:
                error.at = node.at
            raise

    def call_method(self, name: str, *arguments: Any) -> Any:
        raise NotImplementedError

    def type_of(self, name: n.TypeName | None) -> Type | None:
        return self.program.types[id(name)] if name else None

    def typed(self, value: Any, name: n.TypeName | None) -> Any:
        return cast(value, self.program.types[id(name)]) if name else value

    def values(self, nodes: list[n.Node], frame: Frame) -> list[Any]:
        found: list[Any] = []
        for node in nodes:
            if not isinstance(node, n.Spread):
                found.append(self.run(node, frame))
            elif type(spread := self.run(node.value, frame)) in SEQUENCES:
                accounted(found.__iadd__(listed(spread)))
            else:
                unsupported("spreading what is not a list")
        return found

    def run_literal(self, node: n.Literal, frame: Frame) -> Any:
        return node.value

    def run_template(self, node: n.Template, frame: Frame) -> Any:
        values = [self.run(part, frame) for part in node.parts]
        if any(type(value) is Closure for value in values):
            unsupported("a closure inside a string")
        try:
            text = accounted(join(map(text_of, values)))
        except UnknownText:
            return Unknown()
        if any(isinstance(value, (*SEQUENCES, Map, StringBuilder)) for value in values):
            return GString(lambda: join(map(text_of, values)))
        return GString(text)

    def run_name(self, node: n.Name, frame: Frame) -> Any:
        if variable := self.program.variables.get(id(node)):
            return frame[id(variable)][0]
        if found := self.program.classes.get(id(node)):
            return found
        if member := self.program.static_owners.get(id(node)):
            return get_property(*member)
        if DELEGATE in frame and (isinstance(frame[DELEGATE][0], Map) or node.name not in self.binding):
            return get_property(frame[DELEGATE][0], node.name)
        if node.name not in self.binding:
            throw("MissingPropertyException", f"`{node.name}` has no value yet")
        return self.binding[node.name]

    def run_listof(self, node: n.ListOf, frame: Frame) -> Any:
        return accounted(self.values(node.items, frame))

    def run_mapof(self, node: n.MapOf, frame: Frame) -> Any:
        made = Map()
        for entry in node.entries:
            if entry.key:
                made.put(self.run(entry.key, frame), self.run(entry.value, frame))
            else:
                invoke(made, "putAll", self.run(entry.value, frame))
        return made

    def member(self, node: n.Property, frame: Frame, apply: Callable[[Any, str], Any]) -> Any:
        target, name = self.run(node.target, frame), text_of(self.run(node.name, frame))
        if target is None and node.dot != ".":
            return None
        if node.dot == "*.":
            return accounted([None if item is None else apply(item, name) for item in items(target)])
        return apply(target, name)

    def run_property(self, node: n.Property, frame: Frame) -> Any:
        return self.program.classes.get(id(node)) or self.member(node, frame, get_property)

    def run_index(self, node: n.Index, frame: Frame) -> Any:
        target, key = self.run(node.target, frame), self.run(node.key, frame)
        return None if target is None and node.safe else invoke(target, "getAt", key)

    def run_call(self, node: n.Call, frame: Frame) -> Any:
        callee = node.callee
        if isinstance(callee, n.Property):
            target, name = self.run(callee.target, frame), text_of(self.run(callee.name, frame))
            # Groovy works out the arguments even where `?.` then skips the call.
            arguments = self.values(node.arguments, frame)
            if target is None and callee.dot != ".":
                return None
            if callee.dot == "*.":
                return accounted([None if item is None else invoke(item, name, *arguments) for item in items(target)])
            return invoke(target, name, *arguments)
        if not isinstance(callee, n.Name) or id(callee) in self.program.variables:
            return invoke(self.run(callee, frame), "call", *self.values(node.arguments, frame))
        name, arguments = callee.name, self.values(node.arguments, frame)
        if name in self.program.methods:
            return self.call_method(name, *arguments)
        if member := self.program.static_owners.get(id(callee)):
            return invoke(*member, *arguments)
        if name in PRINTERS or name == "sprintf":
            return self.print(name, arguments)
        if DELEGATE in frame and name not in self.binding:
            return invoke(frame[DELEGATE][0], name, *arguments)
        return invoke(self.binding.get(name), "call", *arguments)

    def print(self, name: str, arguments: list[Any]) -> Any:
        if name.endswith("f"):
            if len(arguments) == 2 and type(arguments[1]) is list:
                arguments = [arguments[0], *arguments[1]]
            text = invoke(BY_SIMPLE_NAME["String"], "format", *arguments)
            return text if name == "sprintf" else None
        if len(arguments) > 1:
            throw("MissingMethodException", f"{name} takes one value")
        return None

    def run_methodreference(self, node: n.MethodReference, frame: Frame) -> Any:
        if isinstance(node.target, n.Name) and node.target.name == "this":
            arity = max(len(method.parameters) for method in self.program.methods[node.name])
            return Closure(partial(self.call_method, node.name), arity)
        target = self.run(node.target, frame)
        if type(target) is Class and not is_known(node.name, target):
            return Closure(lambda first, *rest: invoke(first, node.name, *rest), -1)
        return Closure(partial(invoke, target, node.name), -1)

    def run_new(self, node: n.New, frame: Frame) -> Any:
        return invoke(self.program.types[id(node.type)].element, "new", *self.values(node.arguments, frame))

    def run_newarray(self, node: n.NewArray, frame: Frame) -> Any:
        element = self.program.types[id(node.type)].element
        size = cast(self.run(node.size, frame), Type(BY_SIMPLE_NAME["int"]))
        budget.check_items(size)
        if size < 0:
            throw(None, "an array's size is negative")
        return accounted(Array(element.simple, [cast(0, Type(element)) if element.primitive else None] * size))

    def run_unary(self, node: n.Unary, frame: Frame) -> Any:
        value = self.run(node.value, frame)
        return not truth(value) if node.operator == "!" else invoke(value, UNARY_METHODS[node.operator])

    def run_binary(self, node: n.Node, frame: Frame) -> Any:
        # A long chain such as `a || b || c` leans left, and is walked with no recursion.
        chain = []
        while isinstance(node, n.Binary):
            chain.append(node)
            node = node.left
        value = self.run(node, frame)
        for link in reversed(chain):
            if link.operator == "&&":
                value = truth(value) and truth(self.run(link.right, frame))
            elif link.operator == "||":
                value = truth(value) or truth(self.run(link.right, frame))
            else:
                value = BINARY[link.operator](value, self.run(link.right, frame))
        return value

    def run_typeoperation(self, node: n.TypeOperation, frame: Frame) -> Any:
        value, wanted = self.run(node.value, frame), self.program.types[id(node.type)]
        if node.operator.endswith("instanceof"):
            return wanted.holds(value) == (node.operator == "instanceof")
        return as_type(value, wanted) if node.operator == "as" else cast(value, wanted)

    def run_conditional(self, node: n.Conditional, frame: Frame) -> Any:
        if truth(test := self.run(node.test, frame)):
            return self.run(node.then, frame) if node.then else test
        return self.run(node.otherwise, frame)

    def place(self, node: n.Node, frame: Frame) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
        """How to read and write the left side of an assignment."""
        if isinstance(node, n.Name | n.Variable):
            return partial(self.run_name, node, frame), partial(self.store, node, frame)  # type: ignore[arg-type]
        target = self.run(node.target, frame)
        key = self.run(node.key, frame) if isinstance(node, n.Index) else text_of(self.run(node.name, frame))
        if isinstance(node, n.Index):
            return partial(invoke, target, "getAt", key), lambda value: (invoke(target, "putAt", key, value), value)[1]
        if node.dot == "*." or (target is None and node.dot == "?."):
            unsupported(f"assigning through `{node.dot}`")
        return partial(get_property, target, key), partial(_set_property, target, key)

    def store(self, node: n.Name | n.Variable, frame: Frame, value: Any) -> Any:
        if variable := self.program.variables.get(id(node)):
            value = frame[id(variable)][0] = self.typed(value, variable.type)
        elif DELEGATE in frame:
            _set_property(frame[DELEGATE][0], node.name, value)
        else:
            self.binding[node.name] = value
        return value

    def run_assign(self, node: n.Assign, frame: Frame) -> Any:
        if node.operator == "=":
            value = self.run(node.value, frame)
            return self.place(node.target, frame)[1](value)
        read, write = self.place(node.target, frame)
        before = read()
        if node.operator == "?=":
            return write(before if truth(before) else self.run(node.value, frame))
        return write(BINARY[node.operator[:-1]](before, self.run(node.value, frame)))

    def run_step(self, node: n.Step, frame: Frame) -> Any:
        read, write = self.place(node.target, frame)
        after = write(invoke(before := read(), UNARY_METHODS[node.operator]))
        return after if node.prefix else before


def _set_property(target: Any, name: str, value: Any) -> Any:
    if isinstance(target, Map):
        target.put(name, value)
    else:
        invoke(target, f"set{name[:1].upper()}{name[1:]}", value)
    return value
