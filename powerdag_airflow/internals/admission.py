"""The checks that Airflow makes of a DAG after its file is parsed, made beforehand and for one DAG at a time."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from airflow import settings
from airflow.exceptions import AirflowClusterPolicySkipDag
from airflow.sdk import DAG, conf

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model.settings import tags_that_mysql_confuses
from powerdag_airflow.internals import bundles

NOT_FOR_MYSQL = re.compile("[\U00010000-\U0010ffff]")
"""Airflow's tables there take no character past U+FFFF, such as most emoji. One would end the DAG processor."""


@dataclass
class Database:
    """What the checks need to know of it. A parse may not ask, so the DAG processor does before it forks one."""

    is_mysql: bool = False
    roles: frozenset[str] | None = None
    """None where the auth manager pays no heed to access_control."""


database = Database()


def read_database() -> None:
    from airflow.utils.session import create_session
    from sqlalchemy import text

    with create_session(scoped=False) as session:
        database.is_mysql = session.get_bind().dialect.name == "mysql"
        if _has_roles():
            database.roles = frozenset(session.scalars(text("SELECT name FROM ab_role")))


@cache
def read_database_if_reserializing() -> None:
    """`airflow dags reserialize` stores DAGs too. It parses in its own process, which has the database."""
    if sys.argv[1:3] == ["dags", "reserialize"]:
        read_database()


def _has_roles() -> bool:
    """FAB's auth manager has, and so has any that is derived from it."""
    name = conf.get("core", "auth_manager") or ""
    if name.startswith("airflow."):
        return "FabAuthManager" in name
    return any(each.__name__ == "FabAuthManager" for each in conf.getimport("core", "auth_manager").__mro__)


def check(dag: DAG, owner: Path) -> None:
    """Raises what Airflow or its database would."""
    from airflow.dag_processing.dagbag import _validate_executor_fields

    dag.validate()
    if any(task.executor for task in dag.tasks):
        _validate_executor_fields(dag, bundles.name_for_teams(owner))
    if database.is_mysql and (confused := tags_that_mysql_confuses(dag.tags)):
        raise BadInput(confused)
    if database.is_mysql:
        _refuse_emoji(dag)
    if database.roles is not None:
        same = str.casefold if database.is_mysql else str
        roles = set(map(same, database.roles))
        if missing := sorted(role for role in dag.access_control or () if same(role) not in roles):
            raise BadInput(f'"access_control" names the role "{missing[0]}", which does not exist')


def _refuse_emoji(dag: DAG) -> None:
    texts = [dag.dag_id, dag.description, *dag.tags, *dag.owner_links, *dag.owner_links.values()]
    texts += [getattr(task, name) for task in dag.tasks for name in ("owner", "pool", "queue", "run_as_user")]
    texts += [asset.name for task in dag.tasks for asset in task.outlets]
    if found := NOT_FOR_MYSQL.search(" ".join(filter(None, texts))):
        raise BadInput(f"MySQL cannot store U+{ord(found[0]):X} in a dag_id, an asset or an Airflow setting; remove it")


def has_cluster_policies() -> bool:
    """Other than ours, which refuse nothing."""
    hooks = settings.get_policy_plugin_manager().hook
    policies = (*hooks.dag_policy.get_hookimpls(), *hooks.task_policy.get_hookimpls())
    return any(not str(policy.function.__module__).startswith("powerdag_airflow.") for policy in policies)


def apply_cluster_policies(dag: DAG, owner: Path) -> None:
    """Raises what they raise. A DAG that they skip is no error to Airflow."""
    from airflow.dag_processing.dagbag import DagBag

    holder = next(bundles.holding(owner), None)
    name, top = (holder.name, holder.path) if holder else (None, owner.parent)
    bag = DagBag(dag_folder=owner, collect_dags=False, bundle_path=top, bundle_name=name)
    dag.fileloc, dag.relative_fileloc = str(owner), bag._get_relative_fileloc(str(owner))
    if hasattr(dag, "bundle_name"):  # Since Airflow 3.4.
        dag.bundle_name = name
    with suppress(AirflowClusterPolicySkipDag):
        bag.bag_dag(dag)


def serialise(dag: DAG) -> None:
    """Does the work of storing a DAG, to warm its caches or to see how long it takes."""
    from airflow.serialization.serialized_objects import DagSerialization

    DagSerialization.to_dict(dag)
