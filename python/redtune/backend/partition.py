"""Cuts a graph into regions, whose borders are tensors that would be in memory anyway.

A node's stage counts the library calls on the longest path to it, so nothing outside a stage lies
between two of its nodes. Each value that must be stored is computed in its own stage, from the
cheapest set of stored values: its cone. Cones of a stage that share a reduction or a large tensor
make a region.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import groupby

import networkx
from torch._inductor import inductor_prims

from redtune.backend.nodes import (
    Node,
    bytes_of,
    elements_of,
    is_symbolic,
    is_tensor,
    operator_of,
    packet_of,
    reach,
)
from redtune.backend.survey import Survey, reads_memory

MOST_REDUCTIONS = 12
MOST_TENSORS = 48
"""Larger regions are cut up, since the search for one region has a fixed budget."""
RANDOM = (inductor_prims.random.overloadpacket, inductor_prims.randint.overloadpacket)
BYTES_A_RANDOM_NUMBER = 16
"""Philox's ten rounds take about as long as moving these. Fused, they hide behind the loads."""


@dataclass(eq=False)
class Region:
    nodes: list[Node]
    """What it computes, in order. Other regions, and Inductor, may compute some of them too."""
    inputs: list[Node]
    outputs: list[Node] = field(default_factory=list)
    reductions: set[Node] = field(default_factory=set)
    """Its reducing operators."""
    spills: dict[Node, int] = field(default_factory=dict)
    """Neighbours that Inductor could have fused with it, and the bytes that each now moves."""


@dataclass(eq=False)
class _Cone:
    root: Node
    nodes: list[Node]
    leaves: frozenset[Node]


def _stages(survey: Survey, breaks: set[Node]) -> dict[Node, int]:
    """Nothing moves across a collective, whose order every rank must keep."""
    stages: dict[Node, int] = {}
    floor = 0
    for node in survey.nodes:
        before = operator_of(node).all_input_nodes
        stages[node] = max([floor, *(stages[each] + (each in breaks) for each in before)])
        is_size = is_symbolic(node)
        if node not in survey.kinds and (not is_size or not survey.kinds.keys().isdisjoint(before)):
            stages[node] += bool(before)
        if "c10d" in getattr(node.target, "namespace", ""):
            floor = stages[node] = max(stages.values()) + 1
    return stages


class _Partition:
    def __init__(self, survey: Survey, breaks: set[Node]) -> None:
        self._survey = survey
        self._stages = _stages(survey, breaks)
        self._needed = {
            survey.base_of(source)
            for node in survey.nodes
            if node not in survey.kinds and reads_memory(node)
            for source in survey.sources(node)
        }
        self._stored: set[Node] = set()
        self._homes: dict[Node, Region] = {}
        """The first region to compute each node, which stores it if a later stage reads it."""
        self._inlined: set[Node] = set()
        """Nodes that Inductor computes before any region does. No region may store one, since
        Inductor's code would then wait for a region that may be waiting for it."""
        self.regions: list[Region] = []
        """Those without a reduction too."""
        roots = sorted(filter(self._is_root, survey.nodes), key=self._stages.__getitem__)
        for _, of_stage in groupby(roots, self._stages.__getitem__):
            self._add_stage(list(of_stage))
        for node in sorted(self._stored & self._homes.keys()):
            self._homes[node].outputs.append(node)

    def _is_root(self, node: Node) -> bool:
        if node in self._survey.kinds:
            return node in self._needed or self._survey.is_reduction(node)
        return not reads_memory(node)

    def _add_stage(self, roots: list[Node]) -> None:
        frontiers = self._frontiers(roots)
        cones = [self._cone(root, frontiers) for root in roots]
        ours = [cone for cone in cones if cone.root in self._survey.kinds]
        for cone in cones:
            if cone not in ours:
                self._charge_consumer(cone)
                self._inlined.update(node for node in cone.nodes if node not in self._homes)
        groups = [(group, self._region(group)) for group in self._groups(ours, frontiers)]
        for group, region in groups:
            self._homes.update({cone.root: region for cone in group})
        for _, region in groups:
            self.regions.append(region)
            for node in set(region.nodes) - self._inlined:
                self._homes.setdefault(node, region)
        self._stored.update(*(cone.leaves for cone in cones), self._needed.intersection(roots))

    def _price(self, nodes: Collection[Node]) -> int:
        """The bytes that reading them moves, and writing those that are not stored yet."""
        new = [node for node in nodes if node in self._survey.kinds and node not in self._stored]
        return sum(map(bytes_of, [*nodes, *new]))

    def _is_given(self, node: Node) -> bool:
        """Whether this stage has no choice but to read it."""
        if node not in self._survey.kinds:
            return True
        is_settled = node in self._stored or self._survey.is_reduction(node)
        return is_settled and node in self._homes and bool(self._survey.sources(node))

    def _frontiers(self, roots: list[Node]) -> dict[Node, frozenset[Node]]:
        """For each node that the roots may need, the cheapest stored values to compute it from."""
        sources = self._survey.sources
        starts = [node for root in roots for node in self._starts(root)]
        frontiers: dict[Node, frozenset[Node]] = {}
        for node in reach(starts, lambda each: [] if self._is_given(each) else sources(each)):
            frontiers[node] = frozenset([node])
            if not self._is_given(node):
                below = frozenset().union(*(frontiers[source] for source in sources(node)))
                can_be_stored = node in self._homes and not self._survey.is_view(node)
                if not can_be_stored or self._price(below) < self._price([node]):
                    frontiers[node] = below
        return frontiers

    def _starts(self, root: Node) -> list[Node]:
        if root in self._survey.kinds:
            return [root]
        return [source for source in self._survey.sources(root) if source in self._survey.kinds]

    def _cone(self, root: Node, frontiers: dict[Node, frozenset[Node]]) -> _Cone:
        starts, sources = self._starts(root), self._survey.sources
        nodes = reach(starts, lambda node: [] if node in frontiers[node] else sources(node))
        leaves = frozenset(node for node in nodes if node in frontiers[node])
        return _Cone(root, [node for node in nodes if node not in leaves], leaves)

    def _groups(
        self, cones: list[_Cone], frontiers: dict[Node, frozenset[Node]]
    ) -> list[list[_Cone]]:
        joined = networkx.utils.UnionFind(cones)
        sharers: dict[Node, list[_Cone]] = defaultdict(list)
        for cone in cones:
            size = self._size_of(cone)
            for node in [*cone.nodes, *cone.leaves]:
                is_large = frontiers[node] and 2 * elements_of(node) >= size
                if is_large or (self._survey.is_reduction(node) and node not in cone.leaves):
                    sharers[node].append(cone)
        for sharing in sharers.values():
            joined.union(*sharing)
        groups: dict[_Cone, list[_Cone]] = defaultdict(list)
        for cone in cones:
            groups[joined[cone]].append(cone)
        return list(groups.values())

    def _size_of(self, cone: _Cone) -> int:
        """The elements of its largest loop. A table that it gathers from does not count."""
        survey = self._survey
        swept = [survey.sources(node)[0] for node in cone.nodes if survey.is_reduction(node)]
        return max(map(elements_of, swept + [n for n in cone.nodes if not survey.is_view(n)]))

    def _region(self, group: list[_Cone]) -> Region:
        nodes = sorted({node for cone in group for node in cone.nodes})
        region = Region(nodes, sorted(frozenset().union(*(cone.leaves for cone in group))))
        region.reductions = self._survey.reducing_operators(nodes)
        for leaf in region.inputs:
            if leaf not in self._survey.kinds and not reads_memory(leaf):
                region.spills[leaf] = self._price_of_producer(leaf)
        return region

    def _price_of_producer(self, leaf: Node) -> int:
        inlined = reach([leaf], lambda node: [] if reads_memory(node) else node.all_input_nodes)
        random = [node for node in inlined if is_tensor(node) and packet_of(node) in RANDOM]
        drawing = BYTES_A_RANDOM_NUMBER * sum(map(elements_of, random))
        return drawing + bytes_of(leaf) * (1 if leaf in self._needed else 2)

    def _charge_consumer(self, cone: _Cone) -> None:
        """Inductor might have fused the cone's root, which redtune lacks, into the stage before."""
        for leaf in cone.leaves & self._homes.keys():
            region = self._homes[leaf]
            if self._stages[leaf] + 1 == self._stages[cone.root]:
                shared = cone.leaves.intersection(region.nodes + region.inputs)
                region.spills[cone.root] = self._price(shared)


def _middle_reductions(region: Region, survey: Survey) -> set[Node]:
    """Those halfway along the longest chain of reductions that depend on each other."""
    depths: dict[Node, int] = defaultdict(int)
    for node in region.nodes:
        before = [depths[source] for source in survey.sources(node)]
        depths[node] = max(before, default=0) + survey.is_reduction(node)
    middle = max(1, max(depths.values()) // 2)
    return {node for node in region.nodes if survey.is_reduction(node) and depths[node] == middle}


def partition(survey: Survey) -> list[Region]:
    """The regions in an order in which they can run, and between them groups with no reduction."""
    breaks: set[Node] = set()
    while True:
        regions = _Partition(survey, breaks).regions
        more = {
            node
            for region in regions
            if len(region.reductions) > MOST_REDUCTIONS
            or len(region.inputs + region.outputs) > MOST_TENSORS
            for node in _middle_reductions(region, survey)
        }
        if more <= breaks:
            return regions
        breaks |= more
