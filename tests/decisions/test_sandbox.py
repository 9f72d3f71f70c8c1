"""Scripts reach nothing outside themselves, and cannot run or grow without end."""

import pytest

from powerdag_airflow.core.decisions import check, decide
from powerdag_airflow.core.errors import BadInput, JobFailed

slow = pytest.mark.slow


@pytest.mark.parametrize(
    "script",
    [
        "new File('data.txt').text",
        "java.nio.file.Files.exists(null)",
        "new URL(context.url).text",
        "context.url.toURL().text",
        "new Socket()",
        "System.getenv('NAME')",
        "System.env.NAME",
        "System.getProperty('user.dir')",
        "System.exit(0)",
        "'true'.execute()",
        "Runtime.getRuntime()",
        "Class.forName('java.io.File')",
        "evaluate('true')",
        "new GroovyShell()",
        "context.metaClass",
        "''.class.classLoader",
        "this.binding",
        "Thread.sleep(1)",
        "@Grab('a:b:1') import a.B",
        "''.__class__()",
    ],
)
def test_groovy_refuses_the_outside_at_load(script):
    with pytest.raises(BadInput, match=r"line 1, column \d+ .*(unknown|not supported)"):
        check(script, "groovy")


@pytest.mark.parametrize("value", ["''", "1", "[1]", "({ -> 1 })", "[String][0]", "upstream.a.b", "new Date()"])
@pytest.mark.parametrize("member", [".__class__", "['__class__']", ".\"${'__str__'}\"()", ".\"${'execute'}\"()"])
def test_groovy_has_no_python_attributes(value, member):
    with pytest.raises(JobFailed, match=r"not supported|MissingProperty"):
        decide(f"({value}){member} != null", "groovy", {}, {"a": {"b": 1}})


def test_javascript_has_no_host_objects():
    names = "require process std os scriptArgs fetch XMLHttpRequest WebSocket Worker setTimeout load print Java"
    assert decide(f"'{names}'.split(' ').every(name => !(name in globalThis))", "javascript", {}, {})
    assert decide("context.get.constructor('return this')() === globalThis", "javascript", {}, {})
    assert decide("upstream.a.__class__ === undefined", "javascript", {}, {"a": {}})
    with pytest.raises(BadInput):
        check("import * as os from 'os'", "javascript")


def test_jmespath_has_no_python_attributes():
    assert decide(
        "[__class__, upstream.results, context.keys, a.__len__] == `[null,null,null,null]`", "jmespath", {"a": "x"}, {}
    )


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("groovy", "while (true) { try { for (;;) {} } catch (Throwable e) {} finally { continue } }"),
        ("groovy", "('a' * 60 + 'b') ==~ /(a|aa)+/"),
        ("javascript", "for (;;) { try { for (;;) {} } catch (e) {} }"),
        ("javascript", "/(a+)+$/.test('a'.repeat(60) + 'b')"),
        ("javascript", "'a'.repeat(1e7).indexOf('a'.repeat(1e6) + 'b')"),
        pytest.param("groovy", "(1..Integer.MAX_VALUE).sum()", marks=slow),
        pytest.param("groovy", "java.util.stream.IntStream.range(0, 2000000000).sum()", marks=slow),
        pytest.param("groovy", "def f(n) { n < 1 ? 1 : f(n - 1) + f(n - 1) }; f(40)", marks=slow),
        pytest.param("groovy", "def a = []; 40.times { a = [a, a] }; a.flatten().size()", marks=slow),
    ],
)
def test_endless_work_fails(language, script):
    with pytest.raises(JobFailed, match="ran for more than 3 seconds"):
        decide(script, language, {}, {})


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("groovy", "def s = 'x'; while (true) s += s"),
        ("groovy", "def l = [1]; while (true) l.addAll(l)"),
        ("groovy", "def l = []; while (true) l << 'x' * 10000000 + l.size()"),
        ("groovy", "'x'.padLeft(2000000000).size()"),
        ("groovy", "String.format('%999999999d', 1).size()"),
        ("groovy", "new int[2000000000].length"),
        ("groovy", "(1..2000000000).toList().size()"),
        ("groovy", "9G ** 999999999"),
        ("groovy", "new BigDecimal('1e999999999') + 1"),
        ("javascript", "const l = []; for (;;) l.push('x'.repeat(1e6) + l.length)"),
        ("javascript", "new ArrayBuffer(2e9).byteLength"),
        ("jmespath", "length(to_string(@" + " | [@, @]" * 60 + "))"),
        ("jmespath", "length('x'" + " | join('', [@, @])" * 60 + ")"),
    ],
    ids=lambda value: value[:40],
)
def test_runaway_allocation_fails(language, script):
    with pytest.raises(JobFailed, match=r"MiB of memory|makes a \w+ of more than"):
        decide(script, language, {}, {})


@pytest.mark.parametrize(
    ("language", "script"),
    [("groovy", "def f() { f() }; f()"), ("javascript", "function f() { f() } f()"), ("jmespath", "!" * 50_000 + "a")],
    ids=lambda value: value[:20],
)
def test_endless_recursion_fails(language, script):
    with pytest.raises(JobFailed, match="too deeply"):
        decide(script, language, {}, {})
