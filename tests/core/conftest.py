import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


class Folder:
    """A folder of workflow files, with sample_jobs.py, and the command run in it."""

    def __init__(self, path):
        self.path = path
        shutil.copy(Path(__file__).parents[1] / "sample_jobs.py", path)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False, indent=1)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def start(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [sys.executable, "-m", "powerdag_airflow", *map(str, args)]
        return subprocess.Popen(command, cwd=self.path, text=True, **options)

    def command(self, *args, **options):
        with self.start(*args, **options) as process:
            out, err = process.communicate(timeout=120)
        assert "Traceback" not in err or "sample_jobs.py" in err, err
        return subprocess.CompletedProcess(args, process.returncode, out, err)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
