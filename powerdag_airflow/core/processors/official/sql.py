"""SpringDatasourceSqlProcessor: runs SQL in one transaction. Its data source is an Airflow connection."""

from powerdag_airflow.core import connections
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import parameters
from powerdag_airflow.core.processors.databases import Statement, check_statement, execute
from powerdag_airflow.core.processors.options import Options


class Query(Statement):
    data_source_name: str = about("Connection", "The id of an Airflow connection.", default="default")


def check(params: str, options: Options) -> list[str]:
    query = _read(params)
    return query.unused() + check_statement(query, options)


def run(ctx: JobContext, params: str, options: Options) -> str:
    query = _read(params)
    return execute(query, connections.get(query.data_source_name), ctx, options)


def _read(params: str) -> Query:
    return Query.of(parameters.read_object(params, '{"dataSourceName": "orders_db", "sql": "select 1"}'))
