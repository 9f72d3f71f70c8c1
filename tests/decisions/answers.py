from powerdag_airflow import decisions
from powerdag_airflow.errors import JobFailed

# The zone of PowerJob's own image, in which Groovy gave the recorded answers.
TIMEZONE = "Asia/Shanghai"


def answer(script, context, language="groovy"):
    try:
        return decisions.decide(script, language, context, {}, TIMEZONE)
    except JobFailed:
        return "error"
