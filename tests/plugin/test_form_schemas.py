import json
from pathlib import Path

from powerdag_airflow.core.model import Job
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import official
from powerdag_airflow.plugin.form_schemas import GROUPS, form_of, forms

CHINESE = Path(__file__).parents[2] / "web/src/editor/forms/fields.zh-CN.json"


def inputs(form):
    for inner in (*form.get("properties", {}).values(), *filter(None, [form.get("items")])):
        if not inner.get("hidden"):
            yield from (inner, *inputs(inner))


def every_input():
    fixed = [forms()[name] for name in ("workflow", "node", "job", "daily")]
    return [each for form in fixed + [p["form"] for p in forms()["processors"] if p["form"]] for each in inputs(form)]


def test_a_new_field_gets_an_input():
    class Later(Job):
        max_rows: int = about("Rows at most", "Zero means all.", default=5)

    assert form_of(Later)["properties"]["maxRows"] == {
        **{"name": "Later.maxRows", "type": "string", "kind": "number"},
        **{"title": "Rows at most", "help": "Zero means all.", "usual": 5},
    }


def test_each_official_processor_has_a_form_or_takes_a_script():
    formless = {each["className"] for each in forms()["processors"] if not each["form"]}
    assert formless == {name for name, each in official.CLASSES.items() if each.code == "script"}


def test_each_input_is_in_a_group_that_is_shown():
    assert {each.get("group", "more") for each in every_input()} == set(GROUPS)


def test_each_input_has_its_chinese():
    titled = {each["name"] for each in every_input() if "title" in each and "." in each["name"]}
    assert titled == json.loads(CHINESE.read_bytes()).keys()
