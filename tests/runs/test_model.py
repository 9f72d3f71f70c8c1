"""Random stops, retries, clears, marks, deaths and edits on random graphs. tests/runs/judge.py has the rules."""

import random
from contextlib import suppress

import pytest

import powerdag_airflow
from powerdag_airflow import BadInput, Execution, Report
from powerdag_airflow.core.rules import outcome
from tests.runs.judge import Judge

SEEDS = [*range(60), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(60, 600))]


def blockers(report, path=()):
    for node_id, node in report.nodes.items():
        if node.status in ("FAILED", "STOPPED"):
            yield [*path, node_id]
            if node.child:
                yield from blockers(node.child, (*path, node_id))


def fresh_run(airflow, judge):
    """Of the file as it is now, under a judge of its own."""
    other = Judge(random.Random(0), "tasks")
    other.graphs, other.flaky = judge.graphs, False
    return powerdag_airflow.run(powerdag_airflow.load(airflow.folder / "random.json", 1))


class Operator:
    """A person, and bad luck, at work on one run."""

    def __init__(self, airflow, judge):
        self.airflow, self.judge, self.rng = airflow, judge, judge.rng
        airflow.add("random", judge.document)
        self.run = airflow.trigger("random_1")

    def stop(self):
        self.airflow.stop(self.rng.choice(list(self.airflow.runs.values())))

    def mark_run_failed(self):
        if self.run.state == "running":
            self.airflow.mark_run_failed(self.run)

    def retry(self):
        self.airflow.retry(self.run)

    def clear_failed(self):
        if self.run.state == "failed":
            self.airflow.clear(self.run, only_failed=True)

    def clear_some(self):
        report, names = self.airflow.report(self.run), [name for name in self.run.dag.task_dict if name != "end"]
        if self.judge.execution == "fused":
            if (
                self.run.instances["workflow"].state != "success"
                and report.status == "RUNNING"
                and self.all_passed(report)
            ):
                return  # Whether it has succeeded yet cannot be told from outside.
            self.judge.asks_again([()] * (self.run.instances["workflow"].state == "success"), afresh=True)
            self.airflow.clear(self.run, names)
            return
        chosen = self.airflow.clear(self.run, [self.rng.choice(names)], downstream=self.rng.random() < 0.7)
        after = self.airflow.report(self.run)
        ids = [int(name[5:]) for name in chosen if name != "end"]
        # Which of them start over is the product's to say, but it must be only those that were cleared.
        again = [(n,) for n in ids if all(each.withdrawn for each in after.nodes[n].attempts)]
        for n in ids:
            if self.states_before.get(f"node_{n}") == "success" and report.nodes[n].status == "SUCCEED":
                assert after.nodes[n].status in ("WAITING", "CANCELED") and (n,) in again
        afresh = not any(node.attempts for node in after.nodes.values())
        self.judge.asks_again([()] if afresh else again, afresh=afresh)

    @staticmethod
    def all_passed(report):
        return not any(node.status in ("WAITING", "RUNNING") for node in report.nodes.values())

    def clear_whole(self):
        self.judge.asks_again([()], afresh=True)
        self.judge.lenient = False
        self.airflow.clear(self.run)
        assert self.airflow.report(self.run).context == {}

    def mark(self):
        if paths := list(blockers(self.airflow.report(self.run))):
            self.airflow.mark_success(self.run, self.rng.choice(paths))
            self.judge.lenient = True

    def kill(self):
        if self.airflow.workers:
            self.airflow.kill(self.rng.choice(self.airflow.workers))
            self.judge.lenient = True

    def edit(self):
        self.judge.edits()
        # A graph that has ended, or runs inside a task that has read its file, rightly ends as the old file would.
        self.judge.lenient |= (
            self.run.state == "success" or self.judge.execution == "fused" or len(self.judge.graphs) > 1
        )
        self.airflow.add("random", self.judge.document)

    def act(self):
        self.states_before = {name: each.state for name, each in self.run.instances.items()}
        weights = {"stop": 3, "mark_run_failed": 1, "retry": 8, "clear_failed": 3, "clear_some": 4, "clear_whole": 0.5}
        weights |= {"mark": 2, "kill": 3, "edit": 1}
        [action] = self.rng.choices(list(weights), list(weights.values()))
        print(action, self.states_before)
        with suppress(BadInput):
            getattr(self, action)()


@pytest.mark.parametrize("execution", ["tasks", "fused"])
@pytest.mark.parametrize("seed", SEEDS)
def test_on_airflow(airflow, seed, execution):
    rng = random.Random(seed)
    judge = Judge(rng, execution)
    person = Operator(airflow, judge)
    for _ in range(120):
        moves = airflow.moves()
        rng.choice(moves)() if moves and rng.random() < 0.88 else person.act()
        judge.sees(airflow.report(person.run))
    judge.flaky = False
    for _ in range(6):
        airflow.run_until(choose=rng.choice)
        judge.sees(report := airflow.report(person.run))
        if report.status == "SUCCEED":
            break
        try:
            airflow.retry(person.run)
        except BadInput as refusal:
            assert "after an edit" in str(refusal)
            person.clear_whole()
    judge.accepts(report, fresh_run(airflow, judge))


@pytest.mark.parametrize("seed", SEEDS)
def test_in_process(airflow, seed):
    rng, saved = random.Random(seed), None
    judge = Judge(rng, "tasks")
    for turn in range(12):
        judge.flaky, events_left = turn < 6, [rng.randint(1, 8) if turn < 6 else -1]
        airflow.add("random", judge.document)
        plan = powerdag_airflow.load(airflow.folder / "random.json", 1)
        if saved and rng.random() < 0.3 and (paths := list(blockers(saved))):
            with suppress(BadInput):
                outcome.mark_success(plan, saved, rng.choice(paths))
                judge.lenient = True
        try:
            execution = Execution(plan, resume=saved, paused=True)
        except BadInput as refusal:
            assert "after an edit" in str(refusal)
            judge.asks_again([()], afresh=True)
            execution = Execution(plan, paused=True)

        def stop_in_time(event, execution=execution, events_left=events_left):
            events_left[0] -= 1
            if not events_left[0]:
                execution.halt()

        execution.listeners.append(stop_in_time)
        execution.start()
        assert execution.wait(30)
        judge.sees(saved := Report.from_json(execution.report.to_json()))
        if saved.status == "SUCCEED":
            break
        if turn < 6 and rng.random() < 0.3:
            judge.edits()
            judge.lenient |= len(judge.graphs) > 1  # A child that has ended rightly stays as the old file had it.
    judge.accepts(saved, fresh_run(airflow, judge))
