"""Finds loops as cycles of the control flow, since many a backward branch closes none."""

from __future__ import annotations

from dataclasses import dataclass

from machine_code.listing import Instruction, Kernel, Kind, Unreadable

Graph = dict[int, list[int]]


@dataclass(frozen=True)
class Region:
    """A whole kernel, at depth 0, or a loop."""

    depth: int
    instructions: list[Instruction]
    own: list[Instruction]  # Without those of inner loops.


def flow_of(kernel: Kernel) -> Graph:
    """What may follow each instruction, by their indices."""
    index_at = {each.address: index for index, each in enumerate(kernel.instructions)}
    flow: Graph = {}
    for index, each in enumerate(kernel.instructions):
        leaves = each.target is not None and each.target not in index_at
        if leaves or each.kind is Kind.INDIRECT_JUMP:
            raise Unreadable(f"the jump at {each.address:#x} of {kernel.name} cannot be followed")
        flow[index] = [] if each.target is None else [index_at[each.target]]
        if each.falls_through and index + 1 < len(kernel.instructions):
            flow[index].append(index + 1)
    return flow


def finishing_order(graph: Graph, start: int, seen: set[int]) -> list[int]:
    """The unseen nodes that `start` reaches, as a depth-first search leaves them."""
    if start in seen:
        return []
    seen.add(start)
    order, stack = [], [(start, iter(graph[start]))]
    while stack:
        following = next((each for each in stack[-1][1] if each not in seen), None)
        if following is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(graph[following])))
    return order


def cycles_in(graph: Graph) -> list[list[int]]:
    """Kosaraju's strongly connected components. Each starts with a node by which it is entered."""
    backward: Graph = {node: [] for node in graph}
    for node, followers in graph.items():
        for each in followers:
            backward[each].append(node)
    seen: set[int] = set()
    order = [each for node in graph for each in finishing_order(graph, node, seen)]
    seen.clear()
    components = [finishing_order(backward, node, seen)[::-1] for node in reversed(order)]
    return [each for each in components if len(each) > 1]


def regions_of(kernel: Kernel) -> list[Region]:
    """The kernel, and each loop before those inside it. Unreachable code is left out."""
    flow = flow_of(kernel)

    def within(head: int, nodes: set[int], depth: int) -> list[Region]:
        # Without the edges back to its head, a loop's only cycles are its inner loops.
        allowed = nodes - {head} if depth > 0 else nodes
        graph = {node: [each for each in flow[node] if each in allowed]
                 for node in [head, *sorted(nodes)]}
        inner = cycles_in(graph)
        own = nodes.difference(*inner)
        order = finishing_order(graph, head, set())[::-1]
        region = Region(depth, [kernel.instructions[each] for each in order],
                        [kernel.instructions[each] for each in order if each in own])
        return [region, *(each for loop in inner for each in within(loop[0], set(loop), depth + 1))]

    return within(0, set(finishing_order(flow, 0, set())), 0)


def hot_loop(regions: list[Region]) -> Region | None:
    """A guess, since trip counts are unknown: the loop with the most work of its own."""
    def work(loop: Region) -> tuple[int, int, int]:
        kinds = [each.kind for each in loop.own]
        return (kinds.count(Kind.MATRIX),
                kinds.count(Kind.MULTIPLY_ADD) + kinds.count(Kind.GLOBAL_LOAD), len(kinds))

    return max(regions[1:], key=work) if len(regions) > 1 else None
