"""SpringDatasourceSqlProcessor: runs SQL in one transaction. Its data source is an Airflow connection."""

from powerdag_airflow.core import connections
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors import parameters
from powerdag_airflow.core.processors.databases import Statement, execute


class Query(Statement):
    data_source_name: str = "default"


def check(params: str, interpolate: bool) -> list[str]:
    return _read(params).unused()


def run(ctx: JobContext, params: str, interpolate: bool) -> str:
    query = _read(params)
    return execute(query, connections.get(query.data_source_name), ctx, interpolate)


def _read(params: str) -> Query:
    return Query.of(parameters.read_object(params, '{"dataSourceName": "orders_db", "sql": "select 1"}'))
