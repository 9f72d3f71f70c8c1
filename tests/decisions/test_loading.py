"""What `check` refuses and warns of, and what the three languages share."""

import re
import subprocess
import sys

import pytest

from powerdag_airflow.core.decisions import LANGUAGES, check, decide
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.rules.upstream import Upstream


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("result > 0", "line 1, column 1 .*`result` is unknown; values are in `context`"),
        ("context.a === 'x'", 'column 11 .*"language"'),
        ("context.a !== 'x'", 'column 11 .*"language"'),
        ("true &&\n  context.a.frobnicate()", "line 2, column 13 .*`frobnicate`"),
        ("LocalDate.now().year", "add `import java.time.LocalDate`"),
        ("com.google.gson.JsonParser.parseString('1')", "the class `com.google.gson.JsonParser`"),
        ("JSON.parseObject(context.r).code == 0", "add `import com.alibaba.fastjson.JSON`"),
        ("class A {}", "a class is not supported"),
        ("context.a == 'x' and true", "write `&&`"),
        ("context.get（'a'）", "U\\+FF08"),
        ("Math.abs(1, 2)", "`Math.abs` with 2 argument"),
        ("context.a.matches(/\\G/)", "column 19 .*in a regular expression"),
        ("new java.text.SimpleDateFormat('ww')", "`ww` in a date pattern"),
        ("String.format('%e', 1.0)", "`%e` in a format"),
        (" \n", "blank"),
        pytest.param("1" * 70_000, "the limit is 65,536", id="long"),
    ],
)
def test_groovy_refusal_names_the_construct_and_its_place(script, message):
    with pytest.raises(BadInput, match=message):
        check(script, "groovy")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("context.count > 5", "column 15 .*compared with a number"),
        ("def n = context.get('n')\nn == 0", "line 2.*compared with a number"),
        ("context.n + 1 == '2'", "does no arithmetic"),
        ("context.flag == true", "never equals a Boolean"),
        ("context.count > '9'", "letter by letter"),
        ("context.flag as boolean", "even 'false'"),
        ("int n = context.n; n > 0", "a cast does not read a number"),
        ("context.flag", "gives text"),
        ("context.log =~ /x/", "gives a Matcher"),
        ("if (context.a == 'x') true", "no `else`"),
        ("context.a = 'x'", "`=` assigns"),
        ("context.a.split('.').size()", "regular expression"),
        ("context.size > 0 ? true : false", "call size"),
        ("switch (context.n) { case 1: return true }; false", "no numeric case"),
        ("new Date().format('dd') == '01'", "SimpleDateFormat"),
    ],
)
def test_trap_is_warned_of(script, message):
    assert any(re.search(message, warning) for warning in check(script, "groovy"))


@pytest.mark.parametrize(
    "script",
    [
        "context.count.toInteger() > 5",
        "context.day >= '20270301'",
        "def n = context.n; n = n as int; n > 5",
        "context.size() > 0",
        "new java.text.SimpleDateFormat('dd').format(new Date()) == '01'",
    ],
)
def test_sound_script_has_no_warning(script):
    assert check(script, "groovy") == []


def test_unknown_language():
    with pytest.raises(BadInput, match="groovy, javascript, jmespath"):
        check("true", "python")


@pytest.mark.parametrize("language", LANGUAGES)
def test_name_that_predecessors_share_fails_only_when_read(language):
    upstream = Upstream(list, [("load_1", "load", 1), ("load_2", "load", 0)])
    assert decide("upstream.load_1", language, {}, upstream)
    with pytest.raises(JobFailed, match="load_1 and load_2"):
        decide("upstream.load", language, {}, upstream)


@pytest.mark.parametrize(("language", "script"), [("groovy", "true"), ("javascript", "true"), ("jmespath", "`true`")])
def test_results_are_not_fetched_unless_read(language, script):
    assert decide(script, language, {}, Upstream(lambda _: pytest.fail("fetched"), None))


def test_groovy_sees_context_text_as_it_is_and_cannot_change_it():
    context = {"path": "D:\\data\\x"}
    assert decide(r"def same = context.path == 'D:\\data\\x'; context.clear(); same", "groovy", context, {})
    assert context == {"path": "D:\\data\\x"}


def test_groovy_dates_are_in_the_given_zone():
    script = "new Date(0).hours == 8 && java.time.ZoneId.systemDefault().id == 'Asia/Shanghai'"
    assert decide(script, "groovy", {}, {}, "Asia/Shanghai")
    assert not decide(script, "groovy", {}, {}, "UTC")


def test_groovy_dates_are_otherwise_in_the_machines_zone(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    code = (
        "from powerdag_airflow.core.decisions import decide\n"
        + "print(decide('new Date(0).hours == 9', 'groovy', {}, {}))"
    )
    assert in_new_process(code) == "True"


def test_empty_date_pattern_reads_nothing():
    with pytest.raises(JobFailed, match="ParseException"):
        decide("new java.text.SimpleDateFormat('').parse('1').time", "groovy", {}, {})


def in_new_process(code):
    program = f"import sys; from powerdag_airflow.core.decisions import check\n{code}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.strip()


def test_plain_script_loads_no_rare_module():
    code = """
check("context.ids.split(',').size() > context.n.toInteger()", "groovy")
print([name for name in sys.modules if name.endswith(("quickjs", "jmespath", ".dates")) or name == "regex"])
"""
    assert in_new_process(code) == "[]"


def test_threads_may_be_first_to_use_dates_together():
    code = """
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
scripts = [f"java.time.LocalDate.parse(context.day).year > {year}" for year in range(64)]
print(sum(ThreadPoolExecutor(16).map(check, scripts, ["groovy"] * 64), []))
"""
    assert in_new_process(code) == "[]"
