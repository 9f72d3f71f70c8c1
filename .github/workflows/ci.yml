# This file passes actionlint. It has not run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Airflow ${{ matrix.airflow }}
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages as root, and Ubuntu's Chromium is only a snap.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init --shm-size=1g
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # requirements.lock picks Airflow's version by Python's.
        include:
          - {airflow: "3.3", python: "3.10"}
          - {airflow: "3.4", python: "3.11"}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # For MySQL 8.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Set up, and check Airflow's version
        env:
          AIRFLOW: ${{ matrix.airflow }}
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          scripts/setup
          .venv/bin/uv pip freeze --python .venv | grep -F "apache-airflow==$AIRFLOW."
      - run: bash .ci/run
