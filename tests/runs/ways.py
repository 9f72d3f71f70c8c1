"""One interface to the three ways of running a workflow, for tests that must hold in all of them."""

import pytest

import powerdag_airflow
from powerdag_airflow import Report
from powerdag_airflow.core.rules import outcome


class OnAirflow:
    def __init__(self, airflow, execution):
        self.airflow, self.execution = airflow, execution

    def save(self, document):
        top = document["workflows"][0] if "workflows" in document else document
        top |= {"execution": self.execution, "dagId": "top"}
        return self.airflow.add("w", document)

    def run(self, document, init_params=None):
        self.save(document)
        self.started = self.airflow.trigger("top", init_params)
        return self.airflow.finish(self.started)

    def mark(self, *path):
        self.airflow.mark_success(self.started, list(path))

    def retry(self):
        self.airflow.retry(self.started)
        return self.airflow.finish(self.started)


class InProcess(OnAirflow):
    def run(self, document, init_params=None):
        self.path = self.save(document)
        self.last = powerdag_airflow.run(self._plan(), init_params, fire_time="2030-01-01T18:00Z")
        return self.last

    def _plan(self):
        return powerdag_airflow.load(self.path, "top")

    def mark(self, *path):
        outcome.mark_success(self._plan(), self.last, path)

    def retry(self):
        self.last = powerdag_airflow.run(self._plan(), resume=Report.from_json(self.last.to_json()))
        return self.last


@pytest.fixture(params=["in process", "tasks", "fused"])
def way(request, airflow):
    return InProcess(airflow, "tasks") if request.param == "in process" else OnAirflow(airflow, request.param)


def statuses(report):
    return " ".join(str(node.status) for node in report.nodes.values())
