"""Finds the class that a name means, given a script's imports and enums."""

from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, CLASSES, Class, enum, find_class
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import is_known
from powerdag_airflow.core.decisions.groovy.syntax import nodes as n

_ALWAYS = ("java.lang.", "java.util.", "java.io.", "java.net.", "groovy.lang.", "")


class Imports:
    def __init__(self, statements: list[n.Node]) -> None:
        self.packages = list(_ALWAYS)
        self.named = {name: CLASSES[f"java.math.{name}"] for name in ("BigDecimal", "BigInteger")}
        self.members: dict[str, tuple[Class, str]] = {}
        self.opened: list[Class] = []
        for node in statements:
            if isinstance(node, n.Import):
                self._add(node)
            elif isinstance(node, n.Enum):
                if not node.constants or len(set(node.constants)) < len(node.constants):
                    raise n.Refused(node.at, "an enum needs constants, each named once")
                self.named[node.name] = enum(node.name, node.constants)

    def _add(self, node: n.Import) -> None:
        path, _, last = node.path.rpartition(".")
        if not node.static and last == "*":
            self.packages.append(f"{path}.")
        elif not node.static:
            self.named[node.alias or last] = self.require(node.at, node.path)
        elif last == "*":
            self.opened.append(self.require(node.at, path))
        else:
            self.members[node.alias or last] = self.require(node.at, path), last

    def find(self, name: str) -> Class | None:
        return self.named.get(name) or find_class(*(package + name for package in self.packages))

    def require(self, at: int, name: str) -> Class:
        if found := self.find(name):
            return found
        raise n.Refused(at, f"the class `{name}` is unknown or not supported{self.hint(name)}")

    def static_member(self, name: str) -> tuple[Class, str] | None:
        candidates = [self.members[name]] if name in self.members else [(owner, name) for owner in self.opened]
        return next((pair for pair in candidates if pair[1] in pair[0].constants or is_known(pair[1], pair[0])), None)

    @staticmethod
    def hint(name: str) -> str:
        known = BY_SIMPLE_NAME.get(name)
        return f"; add `import {known.name}`" if known else ""
