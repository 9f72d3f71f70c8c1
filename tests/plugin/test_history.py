from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.plugin import history


def run(status, first, second, side=0):
    """Nodes 1 and 2 run in a row, and 3 beside them."""
    spans = {1: (0, first), 2: (first, first + second), 3: (0, side)}
    nodes = {
        key: NodeReport(Status.SUCCEED, name=f"n{key}", ready=start, start=start, end=end)
        for key, (start, end) in spans.items()
    }
    return Report(status, nodes=nodes, start=0, end=None if status is Status.RUNNING else max(first + second, side))


def figures(runs):
    return history.figures(runs, lambda _: [(1, 2)])


def test_rates_and_times_leave_out_runs_that_have_not_ended():
    runs = [run(Status.SUCCEED if seconds <= 15 else Status.FAILED, seconds, 0) for seconds in range(1, 21)]
    found = figures([*runs, run(Status.RUNNING, 1000, 0)])
    assert found["counts"] == {"SUCCEED": 15, "FAILED": 5, "RUNNING": 1}
    assert (found["successRate"], found["meanSeconds"], found["p95Seconds"]) == (0.75, 10.5, 19)


def test_the_bottleneck_is_the_longest_node_on_the_critical_path_and_not_the_longest_of_all():
    runs = [run(Status.SUCCEED, 5, 1), run(Status.SUCCEED, 4, 6, side=9), run(Status.SUCCEED, 1, 2)]
    assert figures(runs)["bottlenecks"] == [
        {"id": "2", "name": "n2", "runs": 2, "meanSeconds": 4},
        {"id": "1", "name": "n1", "runs": 1, "meanSeconds": 5},
    ]


def test_no_runs_give_no_figures():
    assert figures([]) == {
        "counts": {},
        "successRate": None,
        "meanSeconds": None,
        "p95Seconds": None,
        "bottlenecks": [],
    }
