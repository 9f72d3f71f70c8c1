"""The few exceptions that this package raises on purpose."""


class PowerDagError(Exception):
    """A problem whose message is meant for the user, with no traceback."""


class BadInput(PowerDagError):
    """A file, script, expression or argument that cannot be used. Commands exit with 2."""


class JobFailed(PowerDagError):
    """A node failed; the message becomes its result."""


class NotFound(BadInput):
    """No such DAG, run or node."""


class JobSkipped(PowerDagError):
    """A job raised Airflow's AirflowSkipException, which cancels its node."""
