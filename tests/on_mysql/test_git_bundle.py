import pytest

from tests.builders import bundle, graph, job, nested
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


def test_a_child_is_on_the_version_of_its_parent(airflow, repository):
    def deploy(*last_jobs):
        child = graph([job(1, result="kept"), *last_jobs])
        commit = repository.commit({"versions.json": bundle(graph([nested(1, 2)]), child)})

        def parsed():
            replies = (airflow.http.get(f"/api/v2/dags/versions_{number}") for number in (1, 2))
            return all(reply.is_success and reply.json()["bundle_version"] == commit for reply in replies)

        until(parsed, "the commit to be parsed")

    deploy(job(2, fail=1))
    run = "versions_1", airflow.run("versions_1")
    assert airflow.wait(*run)["status"] == "FAILED"
    deploy(job(2, result="mended"))
    airflow.operate(*run, "retry")
    report = airflow.wait(*run)
    first = report["nodes"]["1"]["child"]["nodes"]["1"]
    assert (report["result"], first["result"], first["tries"]) == ("mended", "kept", 1)

    deploy(job(3, result="later"))
    airflow.clear_run(*run, run_on_latest_version=False)
    assert airflow.wait(*run)["result"] == "mended"
    assert airflow.wait("versions_1", airflow.run("versions_1"))["result"] == "later"
