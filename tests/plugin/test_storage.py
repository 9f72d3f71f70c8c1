import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.plugin import storage
from powerdag_airflow.plugin.storage import Conflict, version_of


@pytest.fixture
def root(tmp_path):
    (tmp_path / "dags").mkdir()
    return tmp_path / "dags"


@pytest.mark.parametrize("name", ["a.json", "销售/日 报.JSON", "a/b/c.d.json"])
def test_saves_a_new_file_and_leaves_nothing_else(root, name):
    storage.write(root, storage.locate(root, name), b"new", None)
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == {root / name: b"new"}


@pytest.mark.parametrize(
    "name",
    [
        *("../a.json", "a/../../b.json", "/a.json", "a//b.json", "a\\b.json", ".a.json", ".git/a.json", ".json", ""),
        *("a.py", "a.json/", "a.json\n", "a\0.json", "长" * 100 + ".json", "powerdag.json", "a/PowerDAG.json"),
    ],
)
def test_refuses_a_name_that_is_no_workflow_file_in_the_folder(root, name):
    with pytest.raises(BadInput):
        storage.locate(root, name)


def test_refuses_links_that_lead_out_of_the_folder(root):
    (root / "out").symlink_to(root.parent)
    (root / "out.json").symlink_to(root.parent / "missing.json")
    for name in ("out/a.json", "out.json"):
        with pytest.raises(BadInput, match="leads out"):
            storage.locate(root, name)


def test_keeps_a_link_inside_the_folder_and_the_files_mode(root):
    real, link = root / "real.json", root / "link.json"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    storage.write(root, storage.locate(root, "link.json"), b"new", version_of(b"old"))
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", 0o640)


@pytest.mark.parametrize(
    ("there", "seen", "cause"), [(b"theirs", b"old", "changed"), (b"theirs", None, "exists"), (None, b"old", "deleted")]
)
def test_never_undoes_what_someone_else_did(root, there, seen, cause):
    if there:
        (root / "a.json").write_bytes(there)
    with pytest.raises(Conflict, match=cause):
        storage.write(root, root / "a.json", b"mine", seen and version_of(seen))
    assert [path.read_bytes() for path in root.iterdir()] == ([there] if there else [])


def test_of_many_saves_at_once_exactly_one_wins(root):
    (root / "a.json").write_bytes(b"old")
    with ThreadPoolExecutor(16) as pool:
        saves = {
            data: pool.submit(storage.write, root, root / "a.json", data, version_of(b"old"))
            for data in (bytes([number]) * 100_000 for number in range(16))
        }
    assert [data for data, save in saves.items() if not save.exception()] == [(root / "a.json").read_bytes()]


def full_disk(_):
    raise OSError(28, "No space left on device")


def test_a_full_disk_leaves_the_old_file_whole(root, monkeypatch):
    (root / "a.json").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(BadInput, match="No space left"):
        storage.write(root, root / "a.json", b"new", version_of(b"old"))
    assert [path.read_bytes() for path in root.iterdir()] == [b"old"]


def test_a_move_leaves_one_file_with_the_new_text(root):
    (root / "a.json").write_bytes(b"old")
    storage.move(root, root / "a.json", root / "销售/b.json", b"new", version_of(b"old"))
    assert {path: path.read_bytes() for path in root.rglob("*.json")} == {root / "销售/b.json": b"new"}


@pytest.mark.parametrize(
    ("new", "seen", "cause"),
    [("b.json", b"old", "exists"), ("c.json", b"older", "changed"), ("c.json", b"old", "space")],
)
def test_a_move_that_fails_changes_nothing(root, monkeypatch, new, seen, cause):
    before = {root / "a.json": b"old", root / "b.json": b"other"}
    for path, data in before.items():
        path.write_bytes(data)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(BadInput, match=cause):
        storage.move(root, root / "a.json", root / new, b"new", version_of(seen))
    assert {path: path.read_bytes() for path in root.iterdir()} == before
