# The quick checks of .ci/run. They use the locked tools in .venv, so run scripts/setup first.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: .venv/bin/ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python]}
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy --strict
        language: system
        files: ^powerdag_airflow/
        pass_filenames: false
      - id: lint-imports
        name: import directions
        entry: .venv/bin/lint-imports
        language: system
        files: ^(powerdag_airflow/|pyproject\.toml)
        pass_filenames: false
      - id: tables
        name: the manual's tables
        entry: scripts/docs
        language: system
        files: ^(powerdag_airflow/(cli|core/model)/|docs/)
        pass_filenames: false
