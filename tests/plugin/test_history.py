from powerdag_airflow.core.report import Attempt, NodeReport, Report, Status
from powerdag_airflow.plugin import history


def node(*periods, name="", **fields):
    """Each attempt but the last has failed."""
    attempts = tuple(Attempt(start, status=Status.FAILED, end=end) for start, end in periods)
    attempts[-1].status = Status.SUCCEED
    return NodeReport(Status.SUCCEED, name=name, attempts=attempts, start=periods[0][0], end=periods[-1][1], **fields)


def run(status, first, second, side=0):
    """Nodes 1 and 2 run in a row, and 3 beside them."""
    periods = {1: (1, 1 + first), 2: (1 + first, 1 + first + second), 3: (1, 1 + side)}
    return Report(status, nodes={key: node(period, name=f"n{key}") for key, period in periods.items()})


def figures(runs):
    return history.figures([(run, history.measure(run, [(1, 2)])) for run in runs])


def worked(*nodes):
    return history.measure(Report(Status.SUCCEED, nodes=dict(enumerate(nodes))), []).worked


def test_rates_and_times_leave_out_runs_that_have_not_ended():
    runs = [run(Status.SUCCEED if seconds <= 15 else Status.FAILED, seconds, 0) for seconds in range(1, 21)]
    found = figures([*runs, run(Status.RUNNING, 1000, 0)])
    assert found["counts"] == {"SUCCEED": 15, "FAILED": 5, "RUNNING": 1}
    assert (found["successRate"], found["meanSeconds"], found["p95Seconds"]) == (0.75, 10.5, 19)


def test_earlier_attempts_and_the_time_between_them_are_not_work():
    assert worked(node((1, 2), (12, 13.5))) == 1.5
    assert worked(node((1, 3)), node((4, 9), (70, 71))) == 3


def test_nodes_that_run_side_by_side_count_once():
    assert worked(node((1, 5)), node((2, 3)), node((4, 7)), node((10, 11))) == 7


def test_a_wait_for_a_person_is_not_work_however_deep_it_is():
    approval = node((2, 100))
    approval.attempts[0].asked, approval.attempts[0].answered = 3, 98
    child = Report(nodes={1: approval, 2: node((101, 102), (110, 114))})
    assert worked(approval) == 3
    assert worked(node((1, 120), child=Report(nodes={1: node((1, 119), child=child)}))) == 7


def test_a_run_in_which_nothing_ran_has_no_time():
    found = figures([Report(Status.STOPPED, nodes={1: NodeReport()}), run(Status.SUCCEED, 2, 2)])
    assert (found["successRate"], found["meanSeconds"]) == (0.5, 4)


def test_the_bottleneck_is_the_longest_node_on_the_critical_path_and_not_the_longest_of_all():
    runs = [run(Status.SUCCEED, 5, 1), run(Status.SUCCEED, 4, 6, side=9), run(Status.SUCCEED, 1, 2)]
    assert figures(runs)["bottlenecks"] == [
        {"id": "2", "name": "n2", "runs": 2, "meanSeconds": 4},
        {"id": "1", "name": "n1", "runs": 1, "meanSeconds": 5},
    ]


def test_a_retry_delay_makes_no_bottleneck():
    report = Report(Status.SUCCEED, nodes={1: node((1, 2), (60, 61)), 2: node((61, 64), name="slow")})
    assert figures([report])["bottlenecks"] == [{"id": "2", "name": "slow", "runs": 1, "meanSeconds": 3}]


def test_no_runs_give_no_figures():
    assert figures([]) == {
        "counts": {},
        "successRate": None,
        "meanSeconds": None,
        "p95Seconds": None,
        "bottlenecks": [],
    }
