site_name: powerdag-airflow
strict: true
use_directory_urls: false # So that the site also opens from a folder.
hooks: [docs/tools/site_files.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md]

theme:
  name: readthedocs
  highlightjs: false # It would come from another host.
extra_css: [docs/tools/site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - sane_lists
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: README.md
  - docs/tutorial.md
  - Write workflows:
      - docs/parameters.md
      - docs/passing-values.md
      - docs/for-each.md
      - docs/after-a-failure.md
      - docs/approvals.md
      - docs/secrets.md
  - Ship them:
      - docs/testing.md
      - docs/environments.md
      - docs/deploying.md
      - docs/deploying-from-git.md
  - Operate them:
      - docs/backfill.md
      - docs/alarms.md
      - docs/failed-runs.md
      - docs/missing-dags.md
      - docs/ui.md
      - docs/editor.md
  - Leave PowerJob:
      - docs/migration.md
      - docs/differences.md
      - docs/java-workers.md
      - docs/powerjob-server.md
      - docs/powerjob-client.md
  - Reference:
      - docs/workflow-files.md
      - docs/fields.md
      - docs/rules.md
      - docs/jobs.md
      - docs/airflow-operators.md
      - docs/decisions.md
      - docs/schedules.md
      - docs/commands.md
      - docs/python-api.md
      - docs/rest-api.md
      - docs/operators.md
      - docs/limits.md
      - docs/performance.md
  - Change the project:
      - CONTRIBUTING.md
      - docs/how-it-works.md
      - tests/conformance/README.md
      - CHANGELOG.md
