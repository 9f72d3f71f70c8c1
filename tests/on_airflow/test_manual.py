"""The manual's pages that need an Airflow, followed on a real one."""

import pytest

from tests.manual import PAGES, Reader, blocks, matches
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


class ReaderWithAirflow(Reader):
    def expect_on_airflow(self, command, shown):
        """As a reader would, it tries again while the DAG is yet to be parsed or the run is yet to end."""
        printed = []

        def works():
            done = self.type(command)
            printed.append(done.stdout)
            return matches(shown, done.stdout) and (done.returncode == 0 or "FAILED" in shown)

        until(works, lambda: f"$ {command}\n{printed[-1]}", 60, 1)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(block.on_airflow for block in blocks(page))], ids=lambda page: page.name
)
def test_the_examples_print_what_the_page_shows(airflow, page):
    folder = airflow.dags / page.stem
    folder.mkdir()
    ReaderWithAirflow(folder, airflow.env).follow(page)
