"""Settles what each name in a script means, and refuses the scripts that Groovy would not compile or we cannot run."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions.groovy.imports import Imports
from powerdag_airflow.core.decisions.groovy.runtime.casts import Type
from powerdag_airflow.core.decisions.groovy.runtime.classes import Class, is_enum
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import getters, invoke, is_known, takes
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, Unsupported
from powerdag_airflow.core.decisions.groovy.syntax import nodes as n

GIVEN = ("context", "wfContext", "upstream")
PRINTERS = ("println", "print", "printf")
_SCRIPT_METHODS = (*PRINTERS, "sprintf")
_TAKE_A_REGEX = ("matches", "replaceAll", "replaceFirst", "split", "find", "findAll", "eachMatch")
_PATTERN_MAKERS = (
    *(("Pattern", "compile"), ("String", "format"), ("DateTimeFormatter", "ofPattern")),
    *(("SimpleDateFormat", "new"), ("DecimalFormat", "new"), ("TimeZone", "getTimeZone")),
)
_DELEGATING = ("with", "tap")
# Groovy calls these on the closure itself, and not on its delegate.
_ON_EVERY_OBJECT = re.compile(
    r"find(All|Result|IndexOf|LastIndexOf)?|each(WithIndex)?|any|every|collect|grep|inject|split|iterator|toString"
    r"|equals|hashCode|getClass|is|isCase|with|tap|asBoolean|getAt|putAt|call|clone|curry|leftShift|rightShift"
)
_READ_A_MAP = ("get", "getOrDefault", "containsKey", "containsValue", "keySet", "values", "any", "every", "findAll")
_PACKAGES = ("java", "javax", "groovy", "org", "com", "cn", "tech")
_MAX_PACKAGE_DEPTH = 10
_FORBIDDEN_PROPERTIES = ("metaClass", "classLoader")


class Program:
    """A checked script. The tables are keyed by the `id` of a node of `tree`."""

    def __init__(self, tree: n.Block) -> None:
        self.tree = tree
        self.variables: dict[int, n.Variable] = {}
        self.types: dict[int, Type] = {}
        self.classes: dict[int, Class] = {}
        self.static_owners: dict[int, tuple[Class, str]] = {}
        self.methods: dict[str, list[n.Method]] = {}
        self.reads_upstream = self.reads_status = False
        _Resolver(self).script()


class _Resolver:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.imports = Imports(program.tree.statements)
        self.scopes: list[dict[str, n.Variable]] = [{}]
        self.jumps: list[str] = []
        self.delegated = False
        # Names that are assigned with no declaration, and keys under which a map may hold a closure.
        self.assigned, self.keys = set(GIVEN), set[Any]()
        self.free: list[tuple[n.Name, str]] = []
        self.called: list[n.Node] = []

    def script(self) -> None:
        statements = self.program.tree.statements
        for method in statements:
            if isinstance(method, n.Method):
                self.program.methods.setdefault(method.name, []).append(method)
        for statement in statements:
            if isinstance(statement, n.Method):
                self.method(statement)
            elif not isinstance(statement, n.Import | n.Enum):
                self.visit(statement)
        for name, problem in self.free:
            if name.name not in self.assigned:
                raise n.Refused(name.at, problem)
        for name in self.called:
            if name.value not in self.keys and not is_known(name.value):
                raise n.Refused(name.at, f"the method `{name.value}` is unknown or not supported")

    @contextmanager
    def scope(self, **state: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in ("scopes", *state)}
        vars(self).update({"scopes": [*self.scopes, {}], **state})
        yield
        vars(self).update(before)

    def local(self, name: str) -> n.Variable | None:
        return next((scope[name] for scope in reversed(self.scopes) if name in scope), None)

    def declare(self, variable: n.Variable) -> None:
        self.visit_all((variable.type, variable.value))
        if variable.type and variable.type.name == "void":
            raise n.Refused(variable.at, "a variable cannot be `void`")
        if self.local(variable.name) and not (variable.name == "it" and variable.name not in self.scopes[-1]):
            raise n.Refused(variable.at, f"`{variable.name}` is already declared")
        self.scopes[-1][variable.name] = variable

    def visit(self, node: n.Node) -> None:
        getattr(self, f"visit_{type(node).__name__.lower()}", self.visit_all)(node)

    def visit_all(self, parts: Iterable[Any]) -> None:
        for part in parts:
            if isinstance(part, tuple | list):
                self.visit(part)

    def nested(self, node: n.Node, *jumps: str) -> None:
        with self.scope(jumps=[*self.jumps, *jumps]):
            self.visit_all([node])

    visit_variable = declare

    def visit_block(self, node: n.Block) -> None:
        self.nested(node.statements)

    def visit_typename(self, node: n.TypeName) -> None:
        for argument in node.arguments:
            self.imports.require(node.at, argument)
        self.program.types[id(node)] = Type(self.imports.require(node.at, node.name), node.array)

    def method(self, node: n.Method) -> None:
        same = [m for m in self.program.methods[node.name] if _signature(m) == _signature(node)]
        if len(same) > 1 or node.name == "run":
            raise n.Refused(node.at, f"the method `{node.name}` is already declared")
        with self.scope(scopes=[{}]):
            self.visit_all((node.returns, node.parameters, node.body))
        if node.returns and node.returns.name == "void":
            inner = {id(x) for c in n.walk(node.body) if isinstance(c, n.Lambda) for x in n.walk(c)}
            for found in n.walk(node.body):
                if isinstance(found, n.Return) and found.value and id(found) not in inner:
                    raise n.Refused(found.at, "a `void` method cannot return a value")

    def visit_method(self, node: n.Node) -> None:
        raise n.Refused(node.at, "a method, import or enum must stand at the top level of the script")

    visit_import = visit_enum = visit_method

    def visit_lambda(self, node: n.Lambda) -> None:
        with self.scope(jumps=[]):
            if node.parameters is None:
                self.scopes[-1]["it"] = self.program.variables[id(node)] = n.Variable(node.at, None, "it")
            self.visit_all((node.parameters, node.body))

    def visit_if(self, node: n.If) -> None:
        for part in (*node.branches, node.otherwise):
            self.nested(part)

    def visit_loop(self, node: n.Loop) -> None:
        self.nested([node.setup, node.test, node.updates, node.body], "break", "continue")

    def visit_forin(self, node: n.ForIn) -> None:
        self.nested([node.source, node.variable, node.body], "break", "continue")

    def visit_labelled(self, node: n.Labelled) -> None:
        if not isinstance(node.statement, n.Loop | n.ForIn):
            raise n.Refused(node.at, f"the label `{node.label}:` must stand before a loop")
        self.nested(node.statement, node.label)

    def visit_switch(self, node: n.Switch) -> None:
        self.visit(node.value)
        for case in node.cases:
            self.nested(case, "break")

    def visit_jump(self, node: n.Jump) -> None:
        if (node.label or node.keyword) not in self.jumps:
            raise n.Refused(node.at, f"`{node.keyword}` has no loop to leave; in a closure, use `return`")

    def visit_catch(self, node: n.Catch) -> None:
        variable = self.program.variables[id(node)] = n.Variable(node.at, None, node.name)
        self.nested([node.types, variable, node.body])

    def visit_unpack(self, node: n.Unpack) -> None:
        self.visit(node.value)
        for variable in node.variables:
            if node.declares:
                self.declare(variable)
            else:
                self.target(variable)

    def target(self, node: n.Node) -> None:
        if isinstance(node, n.Name | n.Variable):
            if variable := self.local(node.name):
                if variable.final and variable.value:
                    raise n.Refused(node.at, f"`{node.name}` is final")
                self.program.variables[id(node)] = variable
            self.assigned.update([] if variable else [node.name])
        elif isinstance(node, n.Property | n.Index) and not self.class_named(node.target):
            key = node.name if isinstance(node, n.Property) else node.key
            self.keys.add(key.value if isinstance(key, n.Literal) else None)
            self.visit(node)
        else:
            raise n.Refused(node.at, "this cannot be assigned to; to compare, write `==`")

    def visit_assign(self, node: n.Assign) -> None:
        self.visit(node.value)
        self.target(node.target)

    def visit_step(self, node: n.Step) -> None:
        self.target(node.target)

    def visit_pair(self, node: n.Pair) -> None:
        if isinstance(node.key, n.Literal):
            self.keys.add(node.key.value)
        self.visit_all(node)

    def visit_binary(self, node: n.Node) -> None:
        rights = []
        while isinstance(node, n.Binary):
            if node.operator in ("=~", "==~"):
                self.check_literal_pattern([node.right], _compile_pattern)
            rights.append(node.right)
            node = node.left
        self.visit_all([node, *reversed(rights)])

    def visit_unary(self, node: n.Unary) -> None:
        if node.operator == "~":
            self.check_literal_pattern([node.value], _compile_pattern)
        self.visit(node.value)

    def check_literal_pattern(self, arguments: list[n.Node], use: Callable[[str], object]) -> None:
        """Try a pattern that is a literal, so that syntax which we do not support is refused at load."""
        first = arguments[0] if arguments else None
        if not isinstance(first, n.Literal) or type(first.value) is not str:
            return
        try:
            use(first.value)
        except Unsupported as error:
            raise n.Refused(first.at, str(error)) from None
        except Thrown:
            pass  # Groovy finds a broken pattern only when it gets there, and a script may catch that.

    def visit_name(self, node: n.Name) -> None:
        name = node.name
        if variable := self.local(name):
            self.program.variables[id(node)] = variable
        elif (member := self.imports.static_member(name)) and member[1] in member[0].constants:
            self.program.static_owners[id(node)] = member
        elif not self.class_named(node):
            self.program.reads_upstream |= name == "upstream"
            if name in ("this", "owner", "delegate", "binding", "out") or not self.delegated or self.imports.hint(name):
                self.free.append((node, self.unknown(name)))

    def unknown(self, name: str) -> str:
        if name in ("this", "binding", "out") or (name[0].isupper() and not name.isupper()):
            return f"`{name}` is unknown or not supported{self.imports.hint(name)}"
        hint = (
            self.imports.hint(name) or f"; values are in `context`, as in context.get('{name}'), and text needs quotes"
        )
        return f"`{name}` is unknown{hint}"

    def dotted(self, node: n.Node) -> list[str]:
        """The names of `a.b.c`, last first, unless `a` is a variable."""
        parts, root = [], node
        while isinstance(root, n.Property) and isinstance(root.name, n.Literal) and root.dot == ".":
            parts.append(str(root.name.value))
            root = root.target
            if len(parts) > _MAX_PACKAGE_DEPTH:
                return []
        if not isinstance(root, n.Name) or root.name in GIVEN or self.local(root.name):
            return []
        return [*parts, root.name]

    def refuse_unknown_class(self, node: n.Property) -> None:
        parts = self.dotted(node)
        if parts and parts[-1] in _PACKAGES and parts[0][:1].isupper() and not self.class_named(node.target):
            self.imports.require(node.at, ".".join(reversed(parts)))

    def class_named(self, node: n.Node) -> Class | None:
        if not (parts := self.dotted(node)):
            return None
        if parts[0] == "class" and len(parts) > 1:
            del parts[0]
        found = self.imports.find(".".join(reversed(parts))) if parts[0][:1].isupper() else None
        if found:
            self.program.classes[id(node)] = found
        return found

    def note_map(self, target: n.Node) -> None:
        """Only a script that reads `status` as a map has it. In any other it is a slip for `context.status`."""
        if isinstance(target, n.Name) and target.name == "status" and not self.local("status"):
            self.program.reads_status = True
            self.assigned.add("status")

    def visit_index(self, node: n.Index) -> None:
        self.note_map(node.target)
        self.visit_all(node)

    def visit_property(self, node: n.Property) -> None:
        self.note_map(node.target)
        if self.class_named(node):
            return
        self.refuse_unknown_class(node)
        name = node.name.value if isinstance(node.name, n.Literal) else None
        if name in _FORBIDDEN_PROPERTIES:
            raise n.Refused(node.at, f"`{name}` is not supported")
        if (owner := self.class_named(node.target)) and isinstance(name, str):
            if name not in owner.constants and name not in ("name", "simpleName"):
                self.static(node.at, owner, getters(name)[0], f"{owner.simple}.{name}")
        else:
            self.visit_all(node)

    def static(self, at: int, owner: Class, name: str, shown: str) -> None:
        generic = name in ("isInstance", "getName", "getSimpleName") or (
            is_enum(owner) and name in ("values", "valueOf")
        )
        if not generic and not is_known(name, owner):
            raise n.Refused(at, f"`{shown}` is unknown or not supported")

    def visit_new(self, node: n.New) -> None:
        self.visit_all(node)
        owner = self.program.types[id(node.type)].element
        self.static(node.at, owner, "new", f"new {node.type.name}")
        self.static_call(owner, "new", node)

    def static_call(self, owner: Class, name: str, call: n.Call | n.New) -> None:
        spread = any(isinstance(argument, n.Spread) for argument in call.arguments)
        if not spread and is_known(name, owner) and not takes(owner, name, len(call.arguments)):
            shown = f"new {owner.simple}" if name == "new" else f"{owner.simple}.{name}"
            raise n.Refused(call.at, f"`{shown}` with {len(call.arguments)} argument(s) is unknown or not supported")
        if (owner.simple, name) in _PATTERN_MAKERS:
            self.check_literal_pattern(call.arguments, partial(invoke, owner, name))

    def visit_methodreference(self, node: n.MethodReference) -> None:
        if isinstance(node.target, n.Name) and node.target.name == "this" and node.name in self.program.methods:
            return
        self.visit(node.target)
        if not ((owner := self.class_named(node.target)) and is_known(node.name, owner)):
            self.called.append(n.Literal(node.at, node.name))

    def visit_call(self, node: n.Call) -> None:
        callee, delegating = node.callee, False
        if isinstance(callee, n.Property) and isinstance(callee.name, n.Literal):
            name = str(callee.name.value)
            delegating = name in _DELEGATING
            if owner := self.class_named(callee.target):
                self.static(callee.at, owner, name, f"{owner.simple}.{name}")
                self.static_call(owner, name, node)
            else:
                if name in _TAKE_A_REGEX:
                    self.check_literal_pattern(node.arguments, _compile_pattern)
                if name in _READ_A_MAP:
                    self.note_map(callee.target)
                self.visit(callee.target)
                self.called.append(n.Literal(callee.at, name))
        elif isinstance(callee, n.Name) and not self.local(callee.name):
            self.bare_call(callee)
        else:
            self.visit(callee)
        with self.scope(delegated=self.delegated or delegating):
            self.visit_all(node.arguments)

    def bare_call(self, callee: n.Name) -> None:
        if callee.name in self.program.methods or callee.name in _SCRIPT_METHODS:
            return
        if member := self.imports.static_member(callee.name):
            self.program.static_owners[id(callee)] = member
        elif self.delegated and _ON_EVERY_OBJECT.fullmatch(callee.name):
            raise n.Refused(callee.at, f"a bare `{callee.name}` inside `with` is not supported; write `it.` before it")
        elif not (self.delegated and is_known(callee.name)):
            self.free.append((callee, f"the method `{callee.name}` is unknown or not supported"))


def _compile_pattern(source: str) -> object:
    return invoke(source, "bitwiseNegate")


def _signature(method: n.Method) -> list[object]:
    return [parameter.type and (parameter.type.name, parameter.type.array) for parameter in method.parameters]
