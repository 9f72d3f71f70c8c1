import pytest

from tests.builders import bundle, graph, job, nested, runs
from tests.production.cluster import SLOTS, WORKERS

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


@pytest.mark.parametrize("width", [3, 12])
def test_fifty_runs_at_once_keep_their_contexts_apart(airflow, tmp_path, width):
    """Each node of the fan appends its run's own name under a key of its own."""
    name, journal, count = f"load{width}", tmp_path / "seen", 50
    assert count > SLOTS * len(WORKERS)
    fan = [job(n, copy={f"k{n}": "run"}) for n in range(3, width + 3)]
    parent = graph([nested(1, 2), job(2, journal=journal), *fan], [(1, 2), *((node["nodeId"], 2) for node in fan)])
    airflow.add(name, bundle(parent, graph([job(1, copy={"child": "run"})]), maxWfInstanceNum=0))
    started = [airflow.run(f"{name}_1", {"run": number}) for number in range(count)]
    keys = ["run", "child", *(f"k{node['nodeId']}" for node in fan)]
    expected = [dict.fromkeys(keys, str(number)) for number in range(count)]
    reports = [airflow.wait(f"{name}_1", run_id, 1200) for run_id in started]
    assert [(report["status"], report["context"]) for report in reports] == [("SUCCEED", each) for each in expected]
    assert sorted((seen["context"] for seen in runs(journal)), key=lambda seen: int(seen["run"])) == expected
    assert airflow.api("GET", f"/api/v2/dags/{name}_2/dagRuns")["total_entries"] == count
