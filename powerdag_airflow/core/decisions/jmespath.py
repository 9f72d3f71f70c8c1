"""JMESPath over the context. A value that holds a JSON object or array is read as one, so `result.ok` looks inside."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import jmespath
from jmespath import exceptions, functions, visitor

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.script import TOO_DEEP, not_an_answer, refusal, statuses_of
from powerdag_airflow.core.errors import JobFailed

_KINDS = {type(None): "null", str: "text", list: "an array"}
_ALL_STATUSES = re.compile(r"\bstatus\s*\.\s*\*|\b(?:values|keys)\(\s*status\s*\)")
_FUNCTIONS: Any = vars(functions.Functions)["FUNCTION_TABLE"]


class _Upstream(dict[str, object]):
    def __init__(self, results: Mapping[str, object]) -> None:
        super().__init__(results)
        self.results = results

    def get(self, name: str, default: Any = None) -> Any:
        return self.results.get(name, default)  # Fails the node if two predecessors share the name.


class _Interpreter(visitor.TreeInterpreter):
    """Enforces the limits. `[@, @]` doubles a value without copying it, so its full size is checked at once."""

    def visit(self, node: Any, *arguments: Any, **options: Any) -> Any:
        budget.tick()
        value = super().visit(node, *arguments, **options)
        if isinstance(value, list | str):
            budget.account(value, len(value) * (8 if isinstance(value, list) else 1))
        if node["type"] in ("multi_select_list", "multi_select_dict", "projection"):
            _check_size(value)
        return value

    def visit_comparator(self, node: Any, value: Any) -> Any:
        left, right = (self.visit(child, value) for child in node["children"])
        left, right = _read_like(left, right), _read_like(right, left)
        if isinstance(left, str) != isinstance(right, str) and node["value"] not in ("eq", "ne"):
            return None
        sides = [{"type": "literal", "value": side} for side in (left, right)]
        compared: Any = {**node, "children": sides}
        return super().visit_comparator(compared, value)


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]}, {"types": ["array-string"]})
    def _func_join(self, separator: str, parts: list[str]) -> str:
        budget.check_text(len(separator) * len(parts) + sum(map(len, parts)))
        return separator.join(parts)


def _check_size(value: Any) -> None:
    pending, count, length = [value], 0, 0
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            budget.check_text(length := length + len(item))
        elif isinstance(item, list | dict):
            budget.check_items(count := count + len(item))
            pending.extend(item.values() if isinstance(item, dict) else item)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=lambda word: text)
    except ValueError:
        return text


def _read_like(value: Any, other: Any) -> Any:
    """Context values are text, so text that is compared with a number or a Boolean is read as one."""
    if isinstance(value, str) and isinstance(other, int | float):
        parsed = _parsed(value)
        return parsed if isinstance(parsed, int | float) else value
    return value


def _nodes(root: Any) -> Iterator[dict[str, Any]]:
    pending = [root]
    while pending:
        if isinstance(node := pending.pop(), dict):
            yield node
            pending.extend(node["children"])


class JmespathScript:
    def __init__(self, source: str) -> None:
        self.warnings: list[str] = []
        self.reads_upstream = "upstream" in source
        self.reads_all_statuses = bool(_ALL_STATUSES.search(source))
        self.read_of_status: set[str] = set()
        try:
            self.tree = jmespath.compile(source).parsed
        except exceptions.ParseError as error:
            reason = str(error).splitlines()[0].rstrip(":")
            hint = "; a number goes in backticks, as in `10`" if getattr(error, "token_type", "") == "NUMBER" else ""
            raise refusal(
                source,
                min(getattr(error, "lex_position", getattr(error, "lexer_position", 0)), len(source)),
                reason + hint,
            ) from None
        except (RecursionError, ValueError) as error:
            raise refusal(source, 0, TOO_DEEP if isinstance(error, RecursionError) else str(error)) from None
        for node in _nodes(self.tree):
            if node["type"] == "function_expression":
                self._check_call(source, node["value"], len(node["children"]))
            elif node["type"] == "subexpression" and node["children"][0].get("value") == "status":
                self.read_of_status.add(str(node["children"][1].get("value")))
            elif node["type"] == "comparator" and (right := node["children"][1])["type"] == "field":
                name = right["value"]
                if name in ("true", "false", "null") or f'"{name}"' in source:
                    self.warnings.append(
                        f"{name} is read as a key here; put text in 'quotes' and true, false or null in backticks"
                    )

    @staticmethod
    def _check_call(source: str, name: str, count: int) -> None:
        if name not in _FUNCTIONS:
            raise refusal(source, source.find(name), f"the function `{name}` is unknown")
        wanted = _FUNCTIONS[name]["signature"]
        if count < len(wanted) or (count > len(wanted) and not wanted[-1].get("variadic")):
            raise refusal(source, source.find(name), f"`{name}` takes {len(wanted)} argument(s), not {count}")

    def decide(self, context: Mapping[str, str], upstream: Mapping[str, object], timezone: str | None) -> bool:
        value = self._search(context, upstream, "the decision's script")
        if isinstance(value, int | float):
            return value > 0
        raise not_an_answer(_KINDS.get(type(value), "an object"))

    def search_list(self, context: Mapping[str, str], upstream: Mapping[str, object]) -> list[Any]:
        value = self._search(context, upstream, '"items" of "forEach"')
        if isinstance(value, str):  # The result of a script or an HTTP call is text.
            value = _parsed(value)
        if isinstance(value, list):
            return value
        kind = "a number or a Boolean" if isinstance(value, int | float) else _KINDS.get(type(value), "an object")
        raise JobFailed(f'"items" of "forEach" gave {kind}; it must give a list')

    def _search(self, context: Mapping[str, str], upstream: Mapping[str, object], what: str) -> Any:
        try:
            with budget.limited():
                values = {
                    key: _parsed(text) if text.lstrip()[:1] in ("{", "[") else text for key, text in context.items()
                }
                root: dict[str, Any] = {**values, "context": values, "wfContext": values}
                if self.reads_upstream:
                    root["upstream"] = _Upstream(upstream)
                # "status" is a likely key of the context too, which it stays unless it is read as the predecessors'.
                statuses = statuses_of(upstream)
                if any(name in statuses for name in self.read_of_status) or (
                    self.reads_all_statuses and "status" not in values
                ):
                    root["status"] = _Upstream(statuses)
                return _Interpreter(visitor.Options(custom_functions=_Functions())).visit(self.tree, root)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise JobFailed(f"{what} failed: {str(error)[:2000]}") from None


compile_script = JmespathScript
