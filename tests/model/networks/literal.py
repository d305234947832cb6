"""A small graph whose structures are listed by brute force, for checking equations edge by edge."""

from itertools import combinations

import numpy as np
import torch

from kgbrain_model.graph.vocabulary import both_ways

ENTITIES, RELATIONS = 9, 6  # directed; the last entity has no facts


def random_edges(seed, facts=22, entities=ENTITIES - 1, relations=RELATIONS // 2):
    drawn = np.random.default_rng(seed).integers([entities, relations, entities], size=(facts, 3))
    return both_ways(np.unique(drawn * [1, 2, 1], axis=0))


def all_cycles(edges):
    """Pairs of edge numbers."""
    rows = edges.tolist()
    return [
        (one, other)
        for (one, (v, _, t)), (other, (u, _, s)) in combinations(enumerate(rows), 2)
        if (v, t) == (u, s) and v != t
    ]


def all_triangles(edges):
    """Edge numbers: the direct one, then the path's two."""
    rows = list(enumerate(edges.tolist()))
    return [
        (direct, first, second)
        for direct, (v, _, t) in rows
        for first, (start, _, middle) in rows
        if start == v and len({v, middle, t}) == 3
        for second, (leaves, _, end) in rows
        if (leaves, end) == (middle, t)
    ]


def scrambled(module):
    """With no weight or statistic left at a start that could hide a mistake."""
    torch.manual_seed(0)
    module = module.eval().requires_grad_(False)
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5) if name.endswith("running_var") else tensor.normal_(0, 0.5)
    return module
