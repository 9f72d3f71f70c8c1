"""Graphs that belong to no tool. Nodes are numbered from 1, each after its predecessors."""

import random
from dataclasses import dataclass, field
from functools import cached_property


@dataclass
class Shape:
    name: str
    size: int
    edges: list[tuple[int, int]]
    decisions: dict[int, tuple[int, int]] = field(default_factory=dict)
    """Where true and false lead. Every decision says true."""
    disabled: set[int] = field(default_factory=set)

    @cached_property
    def parents(self):
        found = {node: [] for node in range(1, self.size + 1)}
        for source, target in self.edges:
            found[target].append(source)
        return found

    @property
    def leaves(self):
        return sorted(self.parents.keys() - {source for source, _ in self.edges})

    def __str__(self):
        return f"{self.name} of {self.size:,}"


def chain(size):
    return Shape("chain", size, [(n, n + 1) for n in range(1, size)])


def fan(size):
    return Shape("fan", size, [edge for n in range(2, size) for edge in ((1, n), (n, size))])


def diamonds(size):
    tops = range(1, size - 2, 3)
    edges = [(n + a, n + b) for n in tops for a, b in ((0, 1), (0, 2), (1, 3), (2, 3))]
    return Shape("diamonds", size, edges + [(n, n + 1) for n in range(tops[-1] + 3, size)])


def branches(size):
    """A job, a decision, its two sides and a disabled join, over and over."""
    tops = range(1, size - 3, 5)
    edges = [(n + a, n + b) for n in tops for a, b in ((0, 1), (1, 2), (1, 3), (2, 4), (3, 4), (4, 5)) if n + b <= size]
    edges += [(n, n + 1) for n in range(tops[-1] + 5, size)]
    return Shape("branches", size, edges, {n + 1: (n + 2, n + 3) for n in tops}, {n + 4 for n in tops})


def tangle(size, seed):
    """Each node follows up to three of the twenty before it."""
    rng = random.Random(seed)
    earlier = {n: range(max(n - 20, 1), n) for n in range(2, size + 1)}
    edges = [(a, n) for n, some in earlier.items() for a in rng.sample(some, min(rng.randint(1, 3), len(some)))]
    return Shape("tangle", size, edges)


def mixed(count, seed):
    """Graphs of 20 nodes, of each shape in turn."""
    small = [chain(20), fan(20), diamonds(20), branches(20)]
    return [small[n % 5] if n % 5 < 4 else tangle(20, seed + n // 5) for n in range(count)]
