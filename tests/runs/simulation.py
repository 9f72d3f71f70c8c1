"""The real DAGs, operators and run service, over stores in memory and under a scheduler that the test moves by hand.

Each task runs on a thread that pauses before every request to its run. So a test decides the order of everything, and
can stop, clear or kill between any two requests.
"""

import json
import threading
from queue import SimpleQueue
from types import SimpleNamespace

from airflow.sdk import exceptions
from pydantic import TypeAdapter

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.errors import JobFailed, PowerDagError
from powerdag_airflow.parsing.translator import translate
from powerdag_airflow.runs import announcing, ending, messages, operating, service
from powerdag_airflow.runs.outline import item_key, split_key
from powerdag_airflow.runs.store import ENDED
from powerdag_airflow.runs.whole_report import whole_report
from tests.runs.memory_store import MemoryStore, Task

REQUEST = TypeAdapter(messages.Request)
BAD = ("failed", "upstream_failed")


class Worker:
    """One try of one task. To the operator it is the task instance."""

    id = None

    def __init__(self, airflow, run, task_id):
        self.airflow, self.run, self.task_id, self.run_id = airflow, run, task_id, run.run_id
        self.dag_id = run.dag_id
        name, self.map_index = split_key(task_id)
        self.instance, self.task = run.instances[task_id], airflow.on_workers[run.dag_id].task_dict[name]
        self.task = self.task.unmap({"item": ""}) if self.map_index >= 0 else self.task
        self.try_number, self.dead, self.request, self.outcome = self.instance.try_number, False, None, None
        self._go, self._paused = SimpleQueue(), SimpleQueue()
        threading.Thread(target=self._work, args=[self.instance.deferral], daemon=True).start()
        self._paused.get(timeout=30)

    def _work(self, deferral):
        context = {"ti": self, "task_instance": self, "params": {}}
        try:
            if deferral:
                arguments = {"event": {"patience": 0}, **deferral.kwargs}
                self.task.resume_execution(getattr(deferral, "method", "resume_node"), arguments, context)
            else:
                self.xcom_push("return_value", type(self.task).execute.__wrapped__(self.task, context))
            self.outcome = "success"
        except BaseException as error:
            self.outcome = error
        self.request = None
        self._paused.put(None)

    def send(self, request, patiently):
        if not self.dead:
            self.request = request
            self._paused.put(None)
            self._go.get()
        if self.dead:
            raise JobFailed("this worker is dead")
        self.airflow.bytes_moved += len(request.model_dump_json())
        caller = service.Caller(self.task_id, self.try_number, lambda lock: self.run)
        try:
            answer = service.answer(caller, REQUEST.validate_json(request.model_dump_json()))
        except PowerDagError as error:
            raise JobFailed(str(error)) from None
        except Exception as error:
            self.airflow.crashes.append(error)
            raise
        if isinstance(answer, messages.Refusal):
            raise JobFailed(answer.reason)
        text = answer and answer.model_dump_json(exclude_defaults=True)
        self.airflow.bytes_moved += len(text or "")
        return text

    def step(self):
        """Lets its request through, and waits for the next one or its end."""
        self._go.put(None)
        self._paused.get(timeout=30)

    def get_first_reschedule_date(self, context):
        return None

    def xcom_pull(self, task_ids, dag_id=None, key="return_value"):
        if isinstance(task_ids, str):
            return self.run.instances[task_ids].xcom.get(key)
        return [self.xcom_pull(task_id, dag_id, key) for task_id in task_ids]

    def xcom_push(self, key, value):
        self.instance.xcom[key] = value


class SimulatedAirflow:
    def __init__(self, folder):
        self.folder = folder
        self.versions, self.on_workers, self.runs, self.workers = {}, {}, {}, []
        self.bytes_moved, self.crashes = 0, []

    # Files.

    def add(self, name, document, *, parse=True):
        """Without `parse`, only the workers see the file, as until the DAG processor's next pass."""
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps(document))
        checked = Catalog(self.folder).check()
        assert not checked.faults, checked.faults
        self.on_workers |= {plan.dag_id: translate(plan) for plan in checked.plans}
        if parse:
            self.parse()
        return path

    def parse(self):
        for dag_id, dag in self.on_workers.items():
            self.versions.setdefault(dag_id, []).append(dag)
        for run in self.runs.values():
            if run.state == "running":
                run.take_latest_version()
                with ending.changing(run):  # As the watchdog does.
                    pass

    # What people do.

    def trigger(self, dag_id, init_params=None, run_id=None):
        run_id = run_id or f"manual_{len(self.runs)}"
        conf = {} if init_params is None else {"initParams": init_params}
        self.runs[dag_id, run_id] = run = MemoryStore(self, len(self.runs) + 1, dag_id, run_id, conf)
        return run

    def clear(self, run, task_ids=None, *, only_failed=False, downstream=False):
        """With no `task_ids`, the run's own button."""
        chosen = set(task_ids or (name for name, each in run.instances.items() if each.state != "removed"))
        if downstream:
            tasks = [run.dag.task_dict[split_key(name)[0]] for name in chosen]
            chosen |= {below for task in tasks for below in task.get_flat_relative_ids()}
        chosen = {name for name in run.keys_of(chosen) if not only_failed or run.instances[name].state in BAD}
        if chosen:
            run.clear(chosen, whole=not task_ids and not only_failed)
        return chosen

    def mark_run_failed(self, run, by="hand"):
        for instance in run.instances.values():
            if instance.state not in ENDED:
                instance.state = "failed" if instance.state in ("running", "deferred") else "skipped"
                instance.deferral = None
        run.state = "failed"
        ending.after_airflow_ended(run, by)

    stop, retry, mark_success = map(staticmethod, (operating.stop, operating.retry, operating.mark_success))

    report = staticmethod(whole_report)

    # What Airflow does.

    def moves(self):
        """All that could happen next, as functions."""
        found, later = [lambda worker=worker: self.advance(worker) for worker in self.workers], []
        for run in list(self.runs.values()):
            if run.state == "queued":
                found.append(lambda run=run: self._start(run))
            elif run.state == "running":
                due = {name: state for name in run.instances if (state := self._next_state(run, name))}
                for each in due.items():
                    waits = run.instances[each[0]].state == "up_for_reschedule"
                    (later if waits else found).append(lambda run=run, each=each: self._move_task(run, *each))
                if all(instance.state in ENDED for instance in run.instances.values()):
                    found.append(lambda run=run: self._end(run))
        return found + later

    def run_until(self, condition=lambda: False, choose=lambda moves: moves[0], most=5000):
        for _ in range(most):
            if condition() or not (moves := self.moves()):
                return
            choose(moves)()
        raise AssertionError(f"no end: {[run.instances for run in self.runs.values()]}")

    def finish(self, run):
        self.run_until()
        return self.report(run)

    def pause_at(self, run, task_id, request=messages.End):
        """Runs until that task is about to send such a request, and returns its worker."""

        def found():
            here = (each for each in self.workers if each.run is run and each.task_id == task_id)
            return next((each for each in here if isinstance(each.request, request)), None)

        self.run_until(found)
        return found()

    def advance(self, worker):
        if worker.request:
            worker.step()
            assert not self.crashes, self.crashes
        else:
            self._report_state(worker, worker.outcome)

    def wake(self, run, task_id, **arguments):
        """As a trigger does that fires before the child has ended."""
        run.instances[task_id].deferral.kwargs.update(arguments)
        self._move_task(run, task_id, "running")

    def kill(self, worker):
        worker.dead = True
        if worker.request:
            worker.step()
        self._report_state(worker, JobFailed("killed"))

    def _start(self, run):
        run.state = "running"
        run.take_latest_version()
        with ending.changing(run, restarted=True) as stored:
            announcing.started(stored)

    def _end(self, run):
        run.state = "failed" if any(run.instances[leaf.task_id].state in BAD for leaf in run.dag.leaves) else "success"
        ending.after_airflow_ended(run, "tasks")

    def _next_state(self, run, task_id):
        instance = run.instances[task_id]
        if instance.state == "deferred":
            if not hasattr(instance.deferral.trigger, "child_dag_id"):
                return None  # Until the test wakes it.
            child = self.runs.get((instance.deferral.trigger.child_dag_id, instance.deferral.trigger.child_run_id))
            return None if child and child.state in ("queued", "running") else "running"
        if instance.state not in (None, "up_for_retry", "up_for_reschedule"):
            return None
        name = split_key(task_id)[0]
        if name not in self.on_workers[run.dag_id].task_dict:
            return None
        task = run.dag.task_dict[name]
        above = [run.instances[key] for key in run.keys_of(task.upstream_task_ids)]
        states = [each.state for each in above]
        if any(
            task_id in each.xcom.get("skipmixin_key", {}).get("skipped", ())
            for each in above
            if each.state == "success"
        ):
            return "skipped"
        if task.trigger_rule != "all_done":
            if any(state in BAD for state in states):
                return "upstream_failed"
            if (any if task.trigger_rule == "all_success" else all)(state == "skipped" for state in states):
                return "skipped"
        if not all(state in ENDED for state in states):
            return None
        if task.is_mapped and self._lengths(run, name)[0] != self._lengths(run, name)[1]:
            return "expand"
        return "success" if task.inherits_from_empty_operator else "running"

    def _lengths(self, run, name):
        """How many instances a mapped task has, and how many it should."""
        listed = run.instances[name.replace("_item", "_list")].xcom.get("return_value")
        have = [key for key in run.keys_of([name]) if run.instances[key].state != "removed"]
        return -1 if have == [name] else len(have), None if listed is None else len(listed)

    def _expand(self, run, name):
        keys, wanted = run.keys_of([name]), self._lengths(run, name)[1]
        model = run.instances[keys[0]]
        for index, key in enumerate(keys):
            if index >= (wanted or 0) and run.instances[key].state not in ENDED:
                run.instances[key].state = (
                    "upstream_failed" if wanted is None else "removed" if "[" in key else "skipped"
                )
        if wanted:
            run.instances.pop(name, None)
        for key in (item_key(name, index) for index in range(wanted or 0)):
            if key not in run.instances or run.instances[key].state == "removed":
                run.instances[key] = Task(model.version, model.retries, model.retries)

    def _move_task(self, run, task_id, state):
        if state == "expand":
            return self._expand(run, split_key(task_id)[0])
        instance = run.instances[task_id]
        instance.try_number += state in ("running", "success") and instance.state in (None, "up_for_retry")
        instance.state = state
        if state == "running":
            self.workers.append(Worker(self, run, task_id))
            instance.deferral = None

    def _report_state(self, worker, outcome):
        self.workers.remove(worker)
        instance = worker.instance
        if instance.try_number != worker.try_number or instance.state not in ("running", "restarting"):
            return
        if instance.state == "restarting":
            instance.state, instance.max_tries, instance.xcom = None, instance.try_number + instance.retries, {}
        elif outcome == "success":
            instance.state = "success"
        elif isinstance(outcome, exceptions.DownstreamTasksSkipped):
            instance.state = "success"
            for other in map(worker.run.instances.get, outcome.tasks):
                other.state = other.state if other.state in ("running", "success", "failed") else "skipped"
        elif isinstance(outcome, exceptions.TaskDeferred | exceptions.TaskAwaitingInput):
            instance.state, instance.deferral = (
                "deferred",
                SimpleNamespace(
                    kwargs=outcome.kwargs, trigger=getattr(outcome, "trigger", None), timeout=outcome.timeout
                ),
            )
        elif isinstance(outcome, exceptions.AirflowRescheduleException):
            instance.state = "up_for_reschedule"
            worker.run.instances[worker.task_id] = worker.run.instances.pop(worker.task_id)  # Others go first.
        elif isinstance(outcome, exceptions.AirflowSkipException):
            instance.state = "skipped"
        else:
            assert isinstance(outcome, PowerDagError | exceptions.AirflowException | RuntimeError), outcome
            again = instance.try_number <= instance.max_tries and not isinstance(
                outcome, exceptions.AirflowFailException | exceptions.AirflowSensorTimeout
            )
            instance.state = "up_for_retry" if again else "failed"
