"""Scripts with the answers of Groovy 3.0.10, run as PowerJob runs it, on Java 17.

A case has one answer for each of groovy_contexts.jsonl: true, false or "error". An expression has the text of its value
instead, or null for an exception.
"""

import pytest

from powerdag_airflow.core.decisions import check
from powerdag_airflow.core.errors import BadInput
from tests.decisions.answers import CONTEXTS, RECORDED, answer, recorded

PACKAGES = "java.time java.time.format java.time.temporal java.text java.math java.util.stream groovy.json"
IMPORTS = "".join(f"import {package}.*\n" for package in PACKAGES.split())


@pytest.mark.parametrize("case", RECORDED, ids=range(len(RECORDED)))
def test_script(case):
    if case.get("refused"):
        with pytest.raises(BadInput, match=r"line \d+, column \d+ .*(unknown|not supported)"):
            check(case["script"], "groovy")
    else:
        assert [answer(case["script"], context) for context in CONTEXTS] == case["answers"]


def test_expressions():
    different = []
    for case in recorded("groovy_expressions"):
        script = f"{IMPORTS}def wanted = context.remove('wanted'); '' + {{ -> {case['expression']} }}() == wanted"
        for context, text in zip(CONTEXTS[-len(case["texts"]) :], case["texts"], strict=True):
            if answer(script, {**context, "wanted": text or ""}) != ("error" if text is None else True):
                different.append((case["expression"], text))
    assert different == []


def test_the_libraries_on_powerjobs_class_path():
    """Recorded with fastjson 1.2.83 and Commons Lang 3.12, on the first context."""
    imports = "import com.alibaba.fastjson.*\nimport org.apache.commons.lang3.StringUtils\n"
    different = []
    for case in recorded("groovy_class_path"):
        script = f"{imports}def wanted = context.remove('wanted'); '' + {{ -> {case['expression']} }}() == wanted"
        if answer(script, {**CONTEXTS[0], "wanted": case["text"] or ""}) != ("error" if case["text"] is None else True):
            different.append(case)
    assert different == []
