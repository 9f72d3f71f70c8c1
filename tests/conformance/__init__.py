"""Reads the reference cases, and holds any engine to a workflow's expected outcome. README.md has their format."""

import copy
import json
from pathlib import Path

import pytest

CONFORMANCE = Path(__file__).with_name("cases")
"""Goes on the import path of whatever runs the workflows, since their jobs are its probe.py."""
MAX_RETRIES = 8


def all_cases(name):
    return [json.loads(line) for line in (CONFORMANCE / f"{name}.jsonl").read_text("utf-8").splitlines()]


def cases(name):
    """For `parametrize`."""
    return [pytest.param(case, id=case.get("name", str(number))) for number, case in enumerate(all_cases(name))]


class Trial:
    """One case, with a folder in which its jobs record their runs."""

    def __init__(self, case, folder, **workflow_fields):
        self.case, self.expected, self.folder = case, case["expected"], folder
        folder.mkdir(parents=True, exist_ok=True)
        self.bundle = copy.deepcopy(case["bundle"])
        for job in self.bundle["jobs"]:
            job["jobParams"] = self._pointed(job["jobParams"])
        for workflow in self.bundle["workflows"]:
            workflow.update(workflow_fields)
            for node in workflow["peWorkflowDAG"]["nodes"]:
                if node["nodeType"] == 1:
                    node["nodeParams"] = self._pointed(node["nodeParams"])
        self._retries = 0

    def _pointed(self, params):
        return params and json.dumps({**json.loads(params), "journal": str(self.folder)}, ensure_ascii=False)

    def _seen(self, tag):
        journal = self.folder / f"{tag}.jsonl"
        return [json.loads(line) for line in journal.read_text().splitlines()] if journal.exists() else []

    def wants_retry(self, report):
        """Checks the report of a run that has ended."""
        expected = self.expected
        if not self._retries:
            assert report["status"] == expected["firstStatus"], report
            assert [tag for tag in expected["neverStart"] if self._seen(tag)] == []
        if expected["status"] != "SUCCEED":
            return False
        if report["status"] == "FAILED" and self._retries < MAX_RETRIES:
            self._retries += 1
            return True
        assert report["status"] == "SUCCEED", report
        assert {key: node["status"] for key, node in report["nodes"].items()} == expected["nodes"]
        assert report["context"] == expected["context"]
        assert {tag: len(self._seen(tag)) for tag in expected["runs"]} == expected["runs"]
        for tag, entries in expected["sees"].items():
            assert {key: self._seen(tag)[-1].get(key) for key in entries} == entries, f"what {tag} sees"
        return False
