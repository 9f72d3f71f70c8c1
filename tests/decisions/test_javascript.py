import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from powerdag_airflow.core.decisions import check, decide
from powerdag_airflow.core.errors import BadInput, JobFailed

CONTEXT = {"n": "12", "path": "D:\\data\\x", "text": "成功\0😀", "get": "g", "__proto__": "p", "json": '{"ok": [1, 2]}'}


def run(script, timezone=None):
    return decide(script, "javascript", CONTEXT, {"load": {"rows": 3}}, timezone)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("context.get('n') === '12' && context.n > 9 && wfContext['n'] == 12", True),
        ("context.get('none') === null && context.none === undefined && context.toString === undefined", True),
        ("context.containsKey('n') && !context.containsKey('containsKey') && context.getOrDefault('x', 1)", True),
        ("context.get('get') + context.get('__proto__') === 'gp' && Object.keys(context).length === 6", True),
        (r"context.path === 'D:\\data\\x' && context.text === '成功\0😀'", True),
        ("upstream.load.rows === 3 && upstream.get('load').rows", True),
        ("JSON.parse(context.json)?.ok.every(x => x > 1)", False),
        ("if (context.n > 5) { true } else { false }", True),
        ("const n = +context.n;\nif (n > 5) return false;\nreturn true // done", False),
        ("const n = +context.n\nif (n > 50) return false\nn > 5\n  && n < 20; // last expression", True),
        ("if (!context.n) { return false }\nif (context.n > 50) { true } else { false }", False),
        ("if (context.n) return 1\n  - 2", False),
        ("return big(context.n)\nfunction big(n) { return n > 5 }", True),
        ("console.log('x'); 0.1", True),
        ("0", False),
        ("NaN", False),
        ("-1n", False),
    ],
)
def test_answer(script, expected):
    assert run(script) is expected


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("context.n", "gave text"),
        ("context.none", "gave undefined"),
        ("return null", "gave null"),
        ("Promise.resolve(true)", "gave an object"),
        ("result > 0", "ReferenceError: result is not defined"),
        ("throw new Error('没有')", "Error: 没有"),
        ("throw Object.create(null)", "cannot be shown"),
        ("throw null", "threw null"),
    ],
)
def test_failure_says_why(script, message):
    with pytest.raises(JobFailed, match=message):
        run(script)


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ("let a = 1;\nlet b = ;", "line 2, column 9"),
        ("if (a) return 1;\n\nfoo(]", "line 3, column 5"),
        ("return 1 +* 2", "line 1, column 11"),
        ("/(/.test('a')", "line 1"),
        ("1 +\0", "line 1, column 4"),
        ("(" * 60_000, "too deeply"),
    ],
    ids=range(6),
)
def test_syntax_error_is_found_at_load(script, place):
    with pytest.raises(BadInput, match=place):
        check(script, "javascript")


@pytest.mark.parametrize("script", ["while (true) {}", "return 1 })(); while (true) {} (function () {"])
def test_loading_runs_nothing(script):
    assert check(script, "javascript") == []


def test_dates_are_in_the_given_zone():
    assert run("new Date(0).getHours() === 8", "Asia/Shanghai")
    assert run("new Date(0).getHours() === 0", "UTC")


def test_runs_share_nothing():
    script = "globalThis.runs = (globalThis.runs ?? 0) + 1; context.n += 'x'; runs === 1 && context.n === '12x'"
    assert run(script)
    assert run(script)


def is_even(number):
    return decide(f"context.n % 2 === 0 // {number}", "javascript", {"n": str(number)}, {})


def test_threads_and_then_forked_processes():
    expected = [True, False] * 6
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(is_even, range(12))) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(is_even, range(12, 24)).get(60) == expected
