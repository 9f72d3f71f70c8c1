"""Airflow pools for jobs that have a maxInstanceNum or a named pool, made as the first run needs them."""

from contextlib import suppress

from airflow.models import Pool
from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

DESCRIPTION = "Kept by powerdag-airflow from a workflow file. Change this description to set its size by hand."


def ensure(session: Session, sizes: dict[str, int]) -> None:
    for name, slots in sizes.items():
        pool = session.scalar(select(Pool).where(Pool.pool == name))
        if pool is None:
            # Deferred tasks count, since a job on a Java worker runs while its task waits.
            row = insert(Pool).values(pool=name, slots=slots, description=DESCRIPTION, include_deferred=True)
            with suppress(IntegrityError), session.connection().begin_nested():  # Another scheduler may be first.
                session.connection().execute(row)
        elif pool.description == DESCRIPTION:
            pool.slots = slots
