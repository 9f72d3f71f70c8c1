import json
from pathlib import Path

from powerdag_airflow.core import decisions
from powerdag_airflow.core.errors import JobFailed

# The zone of PowerJob's own image, in which Groovy gave the recorded answers.
TIMEZONE = "Asia/Shanghai"


def recorded(name):
    return [json.loads(line) for line in Path(__file__).with_name(f"{name}.jsonl").read_text("utf-8").splitlines()]


CONTEXTS = recorded("groovy_contexts")
RECORDED = recorded("groovy_scripts")


def answer(script, context):
    try:
        return decisions.decide(script, "groovy", context, {}, TIMEZONE)
    except JobFailed:
        return "error"
