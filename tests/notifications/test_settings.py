import pytest

from powerdag_airflow.core import alarms
from powerdag_airflow.core.errors import BadInput


def test_lists_and_names_may_be_typed_loosely():
    loose = alarms.read({"type": " Mail", "to": "a@example.com; b@example.com", "on": "failed, stopped"})
    assert loose == alarms.read({"type": "mail", "to": ["a@example.com", "b@example.com"], "on": ["FAILED", "STOPPED"]})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, 'needs a "type"'),
        ({"type": ["mail"]}, "one of webhook, mail, dingtalk, notifier"),
        ({"type": "webhook"}, '"connId" is missing'),
        ({"type": "webhook", "conId": "x"}, 'did you mean "connId"'),
        ({"type": "webhook", "connId": "x", "to": "a@example.com"}, '"to" is not a known field'),
        ({"type": "webhook", "connId": "x", "on": ["SUCCESS"]}, "one of FAILED, SUCCEED, STOPPED, RUNNING"),
        ({"type": "webhook", "url": "https://example.com/hunter2"}, '"url" belongs in an Airflow connection'),
        ({"type": "webhook", "connId": "https://example.com/hunter2"}, "the id of an Airflow connection"),
        ({"type": "dingtalk", "connId": "x", "access_token": "hunter2"}, "belongs in an Airflow connection"),
        ({"type": "mail", "to": []}, '"to" is empty'),
        ({"type": "mail", "to": ["a@example.com\nBcc: b@example.com"]}, "should look like ops@example.com"),
        ({"type": "notifier", "notifier": "Pager"}, "my_module:MyNotifier"),
    ],
)
def test_a_bad_entry_is_explained_without_its_values(settings, message):
    with pytest.raises(BadInput) as error:
        alarms.read(settings)
    assert message in str(error.value)
    assert "hunter2" not in str(error.value)
