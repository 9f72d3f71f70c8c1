"""Every class and method that a script can reach. To add a method, add its signature to a table here."""

from powerdag_airflow.core.decisions.groovy.library import (
    iteration,
    json,
    lists,
    maps,
    numbers,
    objects,
    patterns,
    strings,
)

__all__ = ["iteration", "json", "lists", "maps", "numbers", "objects", "patterns", "strings"]
