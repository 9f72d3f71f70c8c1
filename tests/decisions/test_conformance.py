import pytest

from tests.conformance import cases
from tests.decisions.answers import answer


@pytest.mark.parametrize("case", cases("decisions"))
def test_reference_script_gives_groovys_answers(case):
    assert [answer(case["script"], run["context"]) for run in case["cases"]] == [
        run["expected"] for run in case["cases"]
    ]
