import ast

from airflow.dag_processing import processor

from powerdag_airflow.internals import dag_processor

PYTHON = """
from datetime import datetime
from airflow.sdk import DAG
dag = DAG("d", start_date=datetime.now())
"""


def test_only_json_is_kept_from_airflows_looks_at_python(tmp_path, monkeypatch, mocker):
    for name in ("iter_airflow_imports", "check_dag_file_stability"):
        monkeypatch.setattr(processor, name, getattr(processor, name))  # To be put back.
    dag_processor.stop_reading_json_as_python()

    def findings(name, text):
        (file := tmp_path / name).write_text(text)
        return list(processor.iter_airflow_imports(str(file))), processor.check_dag_file_stability(str(file)).warnings

    imports, warnings = findings("theirs.py", PYTHON)
    assert (imports, len(warnings)) == (["airflow.sdk"], 1)
    parse = mocker.spy(ast, "parse")
    assert findings("ours.JSON", '{"nodes": []}') == ([], {})
    assert [call.args[0] for call in parse.call_args_list] == [b"", b""]
