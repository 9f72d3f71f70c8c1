import json

import pytest
from airflow.models.dag import DagModel, DagTag
from airflow.models.log import Log

from tests.airflow_tables import session as session

SECRET = {"initParams": '{"dbPassword": "hunter2-secret"}'}


@pytest.mark.parametrize("field", ["conf", "dag_run_conf"])
@pytest.mark.parametrize(
    ("tag", "conf", "hidden"),
    [
        ("powerdag", SECRET, True),
        ("powerdag", {"initParams": None, "source": "postgresql://app:hunter2@db/shop"}, True),
        ("powerdag", {"initParams": "长" * 70_000}, True),
        ("powerdag", {"initParams": "订单-42"}, False),
        ("theirs", SECRET, False),
    ],
)
def test_init_params_that_a_conf_may_not_hold_stay_out_of_the_audit_log(session, field, tag, conf, hidden):
    session.add(DagModel(dag_id="d", bundle_name="b", tags=[DagTag(name=tag)]))
    session.flush()
    session.add(entry := Log("trigger_dag_run", dag_id="d", extra=json.dumps({field: conf, "method": "POST"})))
    session.flush()
    assert json.loads(entry.extra) == {field: "***" if hidden else conf, "method": "POST"}
