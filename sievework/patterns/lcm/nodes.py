"""The constraints of the search kernels, and the buffer into which they write the nodes of the search tree.

Items are identified by rank; rank 0 is the most frequent. The terms of the whole `lcm` package:

- *core item*: the item by which a node extends its parent's pattern. Its rank is below that of the parent's core.
- *candidates*: the frequent items of lower rank than the core, which become the cores of the node's children.
- *perfect extensions*: items of lower rank than the core that occur in all the node's transactions. They join its
  pattern at once. The code calls them `extensions`.
- *preset items*: items of higher rank than the core that are outside the pattern. If one occurs in all the node's
  transactions, the same closure is reached under that item, so a search for closed patterns prunes the node
  (prefix-preserving closure extension: Uno et al. 2004).
- *active items*: the candidates and the preset items that are not known to be infrequent.
- *tidset*: the set of transactions that contain a pattern. Its size is the pattern's *support* (`count` in results).

Nodes are written in preorder, and siblings in ascending rank.

A search for maximal patterns uses *look-ahead* pruning: if a node's first k candidates are frequent together, the
last of them extends every pattern under the others, so those subtrees are skipped.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit_inline

FREQUENT, CLOSED, MAXIMAL = range(3)
KINDS = {"frequent": FREQUENT, "closed": CLOSED, "maximal": MAXIMAL}

NODE = np.dtype(
    [
        ("count", np.int64),
        ("depth", np.int32),  # core items on the path; 0 at the root
        ("length", np.int32),  # core items and perfect extensions on the path
        ("core", np.int32),
        ("extensions_end", np.int32),  # its perfect extensions start at the previous node's offset
        ("is_output", np.bool_),  # false for a node that only leads to output nodes
    ],
    align=True,
)
_BUFFER_USAGE = np.dtype([("nodes", np.int64), ("extensions", np.int64)])


class SearchConstraints(NamedTuple):
    kind: int
    min_count: int
    max_length: int


class NodeBuffer(NamedTuple):
    nodes: np.ndarray  # NODE
    extensions: np.ndarray  # int32 ranks
    used: np.ndarray  # _BUFFER_USAGE (1,)

    @classmethod
    def allocate(cls, capacity: int, item_count: int) -> NodeBuffer:
        return cls(np.empty(capacity, NODE), np.empty(capacity + item_count, np.int32), np.zeros(1, _BUFFER_USAGE))


@njit_inline
def is_full(out: NodeBuffer) -> bool:
    return max(out.used[0]["nodes"], out.used[0]["extensions"]) >= len(out.nodes)


@njit_inline
def add_extension(out: NodeBuffer, rank: int) -> None:
    """Append a perfect extension of the node that `add_node` writes next."""
    out.extensions[out.used[0]["extensions"]] = rank
    out.used[0]["extensions"] += 1


@njit_inline
def add_node(out: NodeBuffer, core: int, support: int, depth: int, length: int, is_output: bool) -> None:
    node = out.nodes[out.used[0]["nodes"]]
    node["core"], node["count"], node["depth"], node["length"] = core, support, depth, length
    node["extensions_end"], node["is_output"] = out.used[0]["extensions"], is_output
    out.used[0]["nodes"] += 1


@njit_inline
def get_remaining_length(constraints: SearchConstraints, depth: int, length: int) -> int:
    """How many items the node's shortest pattern may gain. A frequent itemset may omit the perfect extensions."""
    return constraints.max_length - (depth if constraints.kind == FREQUENT else length)
