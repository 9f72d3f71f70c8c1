"""Takes the validator's messages apart, so that the editor can point at an input and use the words on its screen."""

import re
from collections.abc import Iterable
from typing import Any

from powerdag_airflow.core.catalog.advice import NEGATIVE

_AFTER_JOB = re.compile(r"(?: in .+?\.(?i:json))?: ")
_FIELD = r'(?:parameter )?"(?:[\w.]+\.)?(?P<field>[^\W\d]\w*)(?:\.\d+)?":?'
_LINE = re.compile(r"\bline (\d+)(?:,? column (\d+))?")

# The editor has its own words for each of these, under "faults". It shows any other message as it is.
CODES = {
    "blank": r'"processorInfo" is missing|the script is empty|the decision\'s script is blank|the parameters are empty',
    "missing": rf"{_FIELD} (?:is missing|is empty|field required)(?:$|;)",
    "number": rf"{_FIELD} (?:input )?should be a (?:whole number|valid integer|valid number)[^;]*$",
    "negative": rf"{_FIELD} (?:{NEGATIVE}|(?:input )?should be greater than or equal to 0)$",
    "unknownField": r'unknown field "(?P<key>.*)" is ignored',
    "sides": r"a decision needs two outgoing edges",
    "cycle": r"the edges form a cycle: (?P<nodes>.*)",
    "noNodes": r"the graph has no nodes",
    "noNode": r"there is no node \d+",
    "needsJob": r'a job node needs a "jobId"',
    "needsChild": r'a nested node needs "jobId"',
    "noJob": r"there is no job with id (?P<id>\d+) in this file or in the other files of the dags folder$",
    "noChild": r"there is no workflow with id (?P<id>\d+) in this file or in the other files of the dags folder$",
    "nothingAbove": r'"(?P<field>runWhen)" is "failed", but no node is above it',
    "needsExpression": r'a \w+ schedule needs a "(?P<field>timeExpression)"',
    "needsZone": r'a scheduled workflow needs the time zone.*?"(?P<field>timezone)"',
    "needsChannel": r'an alarm needs a "type"',
    "unfilled": r'(?P<key>\$\{.+?\}) in "(?P<field>\w+)" is sent as typed',
    "ignoredParams": r'"nodeParams" has no effect',
}
# Messages that do not begin with their field.
_SUBJECTS = {
    "timeExpression": r"cron expression|daily time interval",
    "timezone": r".* is not an IANA time zone",
    "alarms": r"(?:\w+|an) alarm\b",
    "forEach": r'"items" of "forEach"',
    "lifeCycle": r"lifeCycle\.",
}


def split_job(message: str, labels: Iterable[str]) -> tuple[str | None, str]:
    """The id of the job that a message is about, and the rest of it. `labels` are how messages name each job."""
    for label in labels:
        if message.startswith(label) and (rest := _AFTER_JOB.match(message, len(label))):
            return label.partition(" ")[2].partition(" ")[0], message[rest.end() :]
    return None, message


def is_refused(warning: str) -> bool:
    """PowerJob stores a negative count, so a file that has one loads. Nobody means to type one."""
    return warning.endswith(NEGATIVE)


def parts_of(message: str, of_job: bool) -> dict[str, Any]:
    """Its `code` and `values`, the `field` that it is about, and its `line` and `column` in a script."""
    matches = ((code, re.match(pattern, message)) for code, pattern in CODES.items())
    code, values = next(((code, found.groupdict()) for code, found in matches if found), (None, {}))
    subject = next((field for field, pattern in _SUBJECTS.items() if re.match(pattern, message)), None)
    named = re.match(r'(?:parameter )?"(?:\d+\.)?(\w+)', message)
    field = subject or (named[1] if named else values.get("field"))
    if not of_job and message.startswith("parameter "):  # One that the workflow declares.
        field = "params"
    parts = {"code": code, "values": values, "field": None if code == "blank" else field}
    if line := _LINE.search(message):
        parts |= {"line": int(line[1]), "column": line[2] and int(line[2])}
    return parts
