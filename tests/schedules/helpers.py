from datetime import datetime
from itertools import islice

from powerdag_airflow.core.schedules import Schedule


def at(text):
    return datetime.fromisoformat(text if len(text) > 19 else f"{text}+00:00")


def epoch_ms(text):
    return round(at(text).timestamp() * 1000)


def schedule(expression, zone="UTC", start=None, end=None):
    return Schedule("DAILY_TIME_INTERVAL" if expression.startswith("{") else "CRON", expression, zone, start, end)


def times(of, after, count):
    return [time.isoformat() for time in islice(of.times_after(at(after)), count)]


def workflow_file(**fields):
    return {
        "id": 1,
        "timeExpressionType": "CRON",
        "timeExpression": "0 0 9 * * ?",
        "timezone": "Asia/Shanghai",
        "peWorkflowDAG": {"nodes": [{"nodeId": 1, "jobId": 1}], "edges": []},
        "jobs": [{"id": 1, "processorInfo": "builtins:repr"}],
        **fields,
    }
