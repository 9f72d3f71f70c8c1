import subprocess
import sys


def test_loading_the_plugin_imports_no_library():
    code = "import sys, powerdag_airflow.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"airflow", "fastapi", "starlette", "pydantic"} & set(loaded)
