"""Groovy 3.0, as far as decisions use it, with no JVM.

A script goes through `syntax` (text to tree), `names` (what each name means) and `interpreter`. `runtime` holds Java's
values and rules, and `library` lists every class and method that a script can reach. Whatever is not listed is refused
at load or, where only a value's type can tell, fails the node; nothing is guessed.
"""

from collections.abc import Mapping
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.interpreter import Interpreter
from powerdag_airflow.core.decisions.groovy.library.json import Upstream
from powerdag_airflow.core.decisions.groovy.names import Program
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import convert
from powerdag_airflow.core.decisions.groovy.runtime.classes import type_name
from powerdag_airflow.core.decisions.groovy.runtime.containers import Map
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, Unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import NUMBERS, TIMEZONE, from_units, to_units
from powerdag_airflow.core.decisions.groovy.syntax.nodes import Refused
from powerdag_airflow.core.decisions.groovy.syntax.statements import parse
from powerdag_airflow.core.decisions.groovy.traps import find_traps
from powerdag_airflow.core.decisions.script import locate, not_an_answer, refusal, statuses_of
from powerdag_airflow.core.errors import JobFailed


class GroovyScript:
    def __init__(self, source: str) -> None:
        self.source = source = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        try:
            with budget.limited():
                self.program = Program(parse(source))
                self.warnings = [f"{locate(source, at)} of the script: {trap}" for at, trap in find_traps(self.program)]
        except Refused as refused:
            raise refusal(source, refused.at, _printable(refused.reason)) from None
        except JobFailed as error:
            raise refusal(source, 0, str(error)) from None

    def evaluate(self, context: Mapping[str, str], upstream: Mapping[str, object]) -> Any:
        # As in PowerJob, the script gets a HashMap of its own, and what it puts there is dropped.
        copy = Map(((to_units(key), to_units(value)) for key, value in context.items()), hashed=True)
        binding = {"context": copy, "wfContext": copy}
        if self.program.reads_upstream:
            binding["upstream"] = Upstream(upstream)
        if self.program.reads_status:
            binding["status"] = Upstream(statuses_of(upstream))
        return Interpreter(self.program, binding).body(self.program.tree, {})

    def decide(self, context: Mapping[str, str], upstream: Mapping[str, object], timezone: str | None) -> bool:
        TIMEZONE.set(timezone)
        try:
            with budget.limited():
                value = self.evaluate(context, upstream)
        except OverflowError:
            raise JobFailed("the decision's script makes a date or number that is out of range") from None
        except (Thrown, Unsupported) as error:
            reason = f"{error.kind or 'RuntimeException'}: {error.message}" if isinstance(error, Thrown) else str(error)
            place = locate(self.source, error.at or 0)
            raise JobFailed(f"{place} of the decision's script: {_printable(reason[:2000])}") from None
        if type(value) is bool:
            return value
        if type(value) in NUMBERS:
            return bool(convert(value, float) > 0)
        raise not_an_answer("null" if value is None else f"a {type_name(value)}")


def _printable(text: str) -> str:
    return from_units(text, "replace")


compile_script = GroovyScript
