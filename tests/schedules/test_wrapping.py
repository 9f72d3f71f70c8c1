"""What PowerJob fires was taken from cron-utils 9.2.1, set up as PowerJob 5.1.1 sets it up."""

import pytest

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Workflow
from powerdag_airflow.core.schedules import cron_parser, schedule_of, wrapping


@pytest.mark.parametrize(
    ("written", "fired", "whole"),
    [
        ("0 0 22-2 * * ?", "0 0 22 * * ?", "0 0 22-23,0-2 * * ?"),
        ("0 0 22-2,12 * * ?", "0 0 12 * * ?", "0 0 22-23,0-2,12 * * ?"),
        ("0 0 22-2/2 * * ?", "0 0 22 * * ?", "0 0 22,0,2 * * ?"),
        ("0 0 8-9,20-4/4 * * ?", "0 0 8-9 * * ?", "0 0 8-9,20,0,4 * * ?"),
        ("50-10 59-1 3 * * ?", "50 59 3 * * ?", "50-59,0-10 59,0-1 3 * * ?"),
        ("0 0 3 28-3 nov-feb ?", "0 0 3 28 11 ?", "0 0 3 28-31,1-3 11-12,1-2 ?"),
        ("0 0 22-2 L-1 * ? || 0 0 9 ? * FRI-MON", "0 0 22 L-1 * ? || 0 0 9 ? * FRI-MON", None),
        ("0 0|30 22-2|9 * * ?", "0 0|30 22|9 * * ?", "0 0|30 22-23,0-2|9 * * ?"),
        # PowerJob finds no fire time for these two.
        ("0 0 22-2,20-1 * * ?", "0 0 22-2,20-1 * * ?", "0 0 22-23,0-2,20-23,0-1 * * ?"),
        ("0 0 3 ? * 6-2/2", "0 0 3 ? * 6-2/2", "0 0 3 ? * 6,1"),
    ],
)
def test_both_spellings(written, fired, whole):
    assert wrapping.as_powerjob_fires(written) == fired
    assert whole in (None, wrapping.spelt_out(written))
    assert not cron_parser.parse(wrapping.spelt_out(written)).warnings


@pytest.mark.parametrize("expression", ["0 0 2-22 * * ?", "0 0 6 ? * fri-mon", "0 22-2 * * *", "0 0 99-2 * * ?", ""])
def test_any_other_expression_stays_as_it_is(expression):
    assert wrapping.as_powerjob_fires(expression) == wrapping.spelt_out(expression) == expression


def test_a_workflow_from_powerjob_must_say_which_it_means():
    fields = {"timeExpressionType": "CRON", "timeExpression": "0 0 22-2 * * ?", "timezone": "UTC", "dag": {}}
    assert schedule_of(Workflow.model_validate(fields)).warnings
    with pytest.raises(BadInput) as refusal:
        schedule_of(Workflow.model_validate(fields | {"appId": 3}))
    assert '"0 0 22 * * ?"' in str(refusal.value) and '"0 0 22-23,0-2 * * ?"' in str(refusal.value)
