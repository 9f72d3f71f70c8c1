"""Cron ranges that wrap around, such as the hours 22-2. Quartz fires on all of one, and PowerJob does not."""

import re
from collections.abc import Callable

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.schedules.cron_parser import QUARTZ_FIELDS, WEEKDAY, Field, parse

Wraps = dict[str, list[int]]
"""The terms of one list that wrap, each with its values in the order of the range."""

_RANGE = re.compile(r"(\w+)-(\w+)(?:/(\d+))?")


def as_powerjob_fires(expression: str) -> str:
    """An expression that fires when PowerJob fires this one. The same text, if that is so already or none does.

    Alone in its field, such a range gives only its first value. In a list it gives none.
    """

    def rewrite(field: Field, terms: list[str], wraps: Wraps) -> list[str]:
        if field is WEEKDAY:  # PowerJob finds no fire time at all.
            return terms
        if len(terms) == 1:
            return [str(wraps[terms[0]][0])]
        return [term for term in terms if term not in wraps] or terms

    return _rewritten(expression, rewrite)


def spelt_out(expression: str) -> str:
    """An expression that fires on the whole of each range, here and in PowerJob."""

    def rewrite(_: Field, terms: list[str], wraps: Wraps) -> list[str]:
        return [_listed(wraps[term]) if term in wraps else term for term in terms]

    return _rewritten(expression, rewrite)


def _rewritten(expression: str, rewrite: Callable[[Field, list[str], Wraps], list[str]]) -> str:
    try:
        if not parse(expression).warnings:
            return expression
    except BadInput:  # It is reported where the workflow loads.
        return expression

    def of_list(field: Field, text: str) -> str:
        terms = text.split(",")
        wraps = {term: values for term in terms if (values := _wrapped_values(field, term))}
        return ",".join(rewrite(field, terms, wraps)) if wraps else text

    def of_alternative(texts: list[str]) -> str:
        if len(texts) == 5:  # Unix's, which PowerJob does not read.
            return " ".join(texts)
        fields = zip(QUARTZ_FIELDS, texts, strict=False)
        return " ".join("|".join(of_list(field, part) for part in text.split("|")) for field, text in fields)

    return " || ".join(of_alternative(part.split()) for part in expression.upper().split("||"))


def _wrapped_values(field: Field, term: str) -> list[int]:
    found = _RANGE.fullmatch(term)
    if not found or found[1] == "L" or (field is WEEKDAY and not found[3]):  # FRI-MON works there too.
        return []
    first, last = field.value(found[1]), field.value(found[2])
    return field.values(first, last, int(found[3] or 1)) if first > last else []


def _listed(values: list[int]) -> str:
    """22-23,0-2"""
    runs: list[list[int]] = []
    for value in values:
        if runs and runs[-1][-1] == value - 1:
            runs[-1].append(value)
        else:
            runs.append([value])
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
