"""Stop, retry in place and mark as success, through any depth of nesting."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules import outcome, records, tolerant
from powerdag_airflow.runs import ending, following, inner, parts
from powerdag_airflow.runs.formats import InnerRecord
from powerdag_airflow.runs.outline import Outline, item_key, item_task, split_key
from powerdag_airflow.runs.store import RunStore
from powerdag_airflow.runs.stored_run import StoredRun


def stop(store: RunStore) -> None:
    """As in PowerJob, stopping a child stops the parent that waits for it."""
    run = ending.reading(store)
    if run.over:
        raise BadInput(f"run {run.facts.run_id} has ended, so there is nothing to stop")
    for parent, task_id in ancestors(run):
        if parent.over or not parent.record(task_id).waits_for_child:
            break
        run = parent
    with _locked(run) as top:
        if not top.over:
            ending.stop(top)


def retry(store: RunStore) -> None:
    """Run again what failed the workflow or was stopped. For a child that failed its parent, that is the parent's."""
    run = ending.reading(store)
    _require_failed(run, "retried")
    for parent, task_id in ancestors(run):
        if not parent.over or parent.facts.state == "success" or split_key(task_id)[0] not in _to_clear(parent):
            break
        run = parent
    with _locked(run) as top:
        _require_failed(top, "retried")
        _require_resumable(top, 0)
        resume(top, None)


def resume(run: StoredRun, parent: RunStore | None) -> None:
    """Whoever opens the run next takes the clear in, just as if a person had made it."""
    run.head.failed = True
    run.store.clear_tasks(_to_clear(run), parent)


def mark_success(store: RunStore, path: list[int]) -> None:
    """`path` is a node's id, after those of the nested nodes above it. A retry then goes on past the node."""
    with _locked(ending.reading(store)) as run:
        _require_failed(run, "marked")
        node_id, *below = [0, *path] if run.outline.fused else path
        if node_id not in run.nodes:
            raise NotFound(f"{run.facts.dag_id} has no node {node_id}")
        key = run.task_of(node_id)
        if below and node_id in run.outline.tasks.for_each_nodes:
            key = item_key(item_task(node_id), below.pop(0))
            parts.follow(run, key)
            if key not in run.items:
                raise NotFound(f"node {node_id} of {run.facts.dag_id} has no item {split_key(key)[1]}")
        if below:
            _mark_below(run, key, below)
        elif item := run.items.get(key):
            outcome.check_markable(run.graph.nodes[node_id], item.node.status)
            records.mark(item.node)
            run.set_task_states({key: "success"})
        else:
            outcome.mark_success(run.outline, run.as_report(), [node_id])
            run.store.set_task_states({key: "success"})


def _mark_below(run: StoredRun, key: str, path: list[int]) -> None:
    declared = run.outline.tasks.nodes[run.node_of(key)]
    if child := child_of(run, key):
        return mark_success(child, path)
    if not ((report := run.with_inner(key).child) and declared.get("child")):
        raise NotFound(f"{key} of {run.facts.dag_id} has started no node {'/'.join(map(str, path))}")
    marked = outcome.mark_success(Outline(declared["child"]), report, path)
    [row] = (row for row, node in inner.nodes_of(report) if node is marked)
    if marked.child:
        marked.child.nodes, marked.child.context = {}, {}
    run.save_inner(key, {row: InnerRecord(node=marked).dump()})


def related_dags(store: RunStore) -> set[str]:
    """Every DAG that stopping, retrying or marking this run may touch."""
    run = ending.reading(store)
    family, dag_ids = [[run, *(parent for parent, _ in ancestors(run))][-1]], {run.facts.dag_id}
    for each in family:
        dag_ids.add(each.facts.dag_id)
        parts.follow_every_node(each)
        for child in filter(None, (child_of(each, key) for key in (*each.records, *each.items))):
            dag_ids.add(child.facts.dag_id)
            with suppress(BadInput):  # An ordinary DAG.
                family.append(ending.reading(child))
    return dag_ids


def child_of(run: StoredRun, task_id: str, *, lock: bool = False) -> RunStore | None:
    child_run = run.record(task_id).child_run
    return run.store.other(*child_run, lock=lock) if child_run else None


def ancestors(run: StoredRun) -> Iterator[tuple[StoredRun, str]]:
    """The runs above it, each with its task that leads down, for as long as they count the one below as their child."""
    for _ in range(limits.WORKFLOW_NESTING):
        pointer = run.head.parent
        if not (pointer and (store := run.store.other(*pointer[:2]))):
            return
        try:
            parent = ending.reading(store)
        except BadInput:  # In format 1 the pointer was in the conf, which anyone who may start a run can type.
            return
        if parent.record(pointer[2]).child_run != (run.facts.dag_id, run.facts.run_id):
            return
        yield parent, pointer[2]
        run = parent


def _locked(run: StoredRun) -> AbstractContextManager[StoredRun]:
    store = run.store.other(run.facts.dag_id, run.facts.run_id, lock=True)
    if store is None:
        raise NotFound(f"DAG {run.facts.dag_id} has no run {run.facts.run_id}")
    return ending.changing(store)


def _to_clear(run: StoredRun) -> list[str]:
    staying = set()
    for task_id, node_id, record in run.each():
        if record.node.status is Status.FAILED and tolerant(run.graph.nodes[node_id]):
            staying |= {each for each in run.tasks_of(node_id) if each != task_id or _state(run, each) == "failed"}
        elif record.node.status is Status.SUCCEED:  # An item may have failed before the node was marked.
            staying |= set(run.tasks_of(node_id)[:-1])
    return [each for each in run.tasks if _state(run, each) in ("failed", "upstream_failed") and each not in staying]


def _state(run: StoredRun, task_id: str) -> str | None:
    return run.tasks[task_id].state if task_id in run.tasks else None


def _require_failed(run: StoredRun, verb: str) -> None:
    if not run.over or run.facts.state == "success":
        how = "has succeeded" if run.over else "is still under way"
        raise BadInput(f"run {run.facts.run_id} {how}; only one that failed or was stopped can be {verb}")


def _require_resumable(run: StoredRun, depth: int) -> None:
    """Refuses if the run, or a child that it would resume, does not fit its file as that is now."""
    run.store.require_runnable(run.facts.dag_id, f"DAG {run.facts.dag_id}")
    if (latest := run.store.outline()) and (edit := following.conflict_with(run, latest)):
        raise BadInput(f"cannot resume after an edit of {run.facts.dag_id}: {edit}. {ending.WAY_OUT}")
    parts.follow_every_node(run)
    to_clear = _to_clear(run) if depth < limits.WORKFLOW_NESTING else []
    for key in [each for each in (*run.records, *run.items) if split_key(each)[0] in to_clear]:
        child = child_of(run, key)
        if child and child.facts.state != "success" and child.outline():
            _require_resumable(ending.reading(child), depth + 1)
