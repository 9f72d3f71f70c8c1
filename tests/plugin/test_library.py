import json

from powerdag_airflow.plugin.library import Library
from tests.plugin.workflows import job, nested, workflow


def write(root, name, document):
    (root / name).write_text(json.dumps(document))


def found(library, kind, words=""):
    return [
        (each.item.path.name, each.item.id, [user.detail for user in each.users], each.unique)
        for each in library.search(kind, words)
    ]


def test_says_who_uses_each_job_and_workflow_and_follows_the_folder(tmp_path):
    write(tmp_path, "jobs.json", [{"id": 7, "jobName": "清理 Logs", "processorInfo": "a:b"}])
    write(
        tmp_path, "a.json", workflow([job(1, "own"), job(7, "shared")], id=5) | {"jobs": workflow([job(1, "")])["jobs"]}
    )
    write(tmp_path, "b.json", workflow([job(1, "own too"), nested(2, "child", 5)]))
    library = Library(tmp_path, None)
    shared = ("jobs.json", "7", ["a"], True)
    assert found(library, "job") == [("a.json", "1", ["a"], False), ("b.json", "1", ["b"], False), shared]
    assert found(library, "job", "logs 清理") == found(library, "job", "JOBS.json") == [shared]
    assert found(library, "workflow", "a.json") == [("a.json", "5", ["b"], True)]
    assert library.around(tmp_path / "jobs.json", {}).users == {"job 7": 1}

    (tmp_path / "a.json").unlink()
    assert found(library, "job") == [("b.json", "1", ["b"], True), ("jobs.json", "7", [], True)]


def test_a_draft_is_not_listed(tmp_path):
    library, path = Library(tmp_path, None), tmp_path / "a.json"
    assert library.around(path, {path: json.dumps(workflow([job(1, "")])).encode()}).files == [path]
    assert found(library, "job") == []
