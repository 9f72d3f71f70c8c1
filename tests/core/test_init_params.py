import pytest

from powerdag_airflow import run
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.rules import initial_context
from tests import builders


@pytest.mark.parametrize(
    "text",
    ["{'mode':'full','n':1.50}", '{mode: "full", n: 1.50,}', '\ufeff {"mode": "full", /* c */ "n": 1.50, "x": null}'],
)
def test_an_object_is_read_as_powerjob_reads_it(text):
    assert initial_context(text) == {"mode": "full", "n": "1.50"}


@pytest.mark.parametrize("text", ["order-42", "{}", "[1, 2", "a{b"])
def test_other_text_is_kept_under_one_key(text):
    assert initial_context(text) == {"initParams": text}


@pytest.mark.parametrize(
    "text",
    ["{mode:full}", "{mode=full}", '{"mode": "full"', "{“mode”: “full”}", '{"a": 1} x', "{'a':" * 5000],
    ids=range(6),
)
def test_a_broken_object_is_refused(text):
    with pytest.raises(BadInput, match="start like a JSON object"):
        initial_context(text)


def test_a_saved_report_that_holds_a_broken_object_still_resumes(folder):
    path = folder.write("flow.json", builders.workflow([builders.job(1)]))
    saved = run(path)
    saved.init_params = "{mode=full}"
    resumed = run(path, resume=saved)
    assert (resumed.status.name, resumed.init_params) == ("SUCCEED", "{mode=full}")
