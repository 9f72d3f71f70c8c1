"""PythonProcessor: the parameters are a Python script, or its address. It runs in a new process."""

import ast
import re
import sys
import warnings
from collections.abc import Callable
from functools import partial

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors import interpolation, scripts
from powerdag_airflow.core.processors.options import Options
from powerdag_airflow.core.processors.scripts import environment

_MARKER = re.compile(r"__powerdag_(\d+)__")


def check(params: str, options: Options) -> list[str]:
    scripts.check(params, options.interpolate)
    if options.interpolate:
        _filled(scripts.text_of(params), lambda placeholder: "")
    elif not scripts.is_address(params):
        _parse(scripts.text_of(params))
    return []


def run(ctx: JobContext, params: str, options: Options) -> str:
    scripts.check(params, options.interpolate)
    original = script = scripts.text_of(params)
    if options.interpolate:
        script = _filled(script, partial(interpolation.value_of, context=ctx.workflow_context))
    exported, _ = environment.from_context(ctx.workflow_context)
    scripts.log_script(ctx, params, options.interpolate)
    with scripts.workspace() as folder:
        command = [sys.executable, "-u", "-X", "utf8", str(scripts.write(folder / "script.py", script))]
        return scripts.run(ctx, command, folder, exported, original, options.timezone)


def _parse(script: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)
            return ast.parse(script)
    except SyntaxError as error:
        raise BadInput(f"line {error.lineno} of the Python script: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise BadInput(f"the Python script cannot be read: {error or 'it is nested too deeply'}") from None


def _filled(script: str, value_of: Callable[[str], str]) -> str:
    """Values go into the syntax tree as strings, so none is ever parsed as code."""
    placeholders: list[str] = []

    def mark(match: re.Match[str]) -> str:
        placeholders.append(match[0])
        return f"__powerdag_{len(placeholders) - 1}__"

    def fill(text: str) -> str:
        return _MARKER.sub(lambda match: value_of(placeholders[int(match[1])]), text)

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            whole = _MARKER.fullmatch(node.id) and isinstance(node.ctx, ast.Load)
            return ast.Constant(fill(node.id)) if whole else node

        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            return ast.Constant(fill(node.value)) if isinstance(node.value, str) else node

    tree = _parse(interpolation.PLACEHOLDER.sub(mark, script))
    try:
        tree = Filler().visit(tree)
        for node in ast.walk(tree):
            # Refuse a marker that was not filled. Skip strings, whose values may look like markers.
            names = [value for _, value in ast.iter_fields(node) if isinstance(value, str | bytes)]
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if not is_text and (left := _MARKER.search(str(names))):
                raise BadInput(f"{placeholders[int(left[1])]} should stand in a string, or where a string could")
        return ast.unparse(tree)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"values cannot be put into this Python script: {error}") from None
