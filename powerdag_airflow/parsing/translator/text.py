"""Users' text, made fit for Airflow's columns and pages."""

import re

from powerdag_airflow.internals import admission

_CONTROL = re.compile(r"[\x00-\x1f]")
_MARKUP = re.compile(r"[!-/:-@\[-`{-~]")


def line(text: str, longest: int = 250) -> str:
    text = admission.NOT_FOR_MYSQL.sub("", text) if admission.database.is_mysql else text
    return _CONTROL.sub(" ", text[:longest]).strip()


def markdown(text: str) -> str:
    """Markdown that shows the text as it is."""
    return "  \n".join(_MARKUP.sub(r"\\\g<0>", line(each, 10_000)) for each in text.splitlines())
