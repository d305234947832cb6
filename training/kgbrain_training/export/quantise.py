"""Stores a graph's large matrices in 8 bits. One question's product is bound by the bytes read.

ONNX Runtime's MatMulNBits rounds each row of its input on its own scale, so a question's scores do
not depend on the rest of its batch.
"""

import math
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from kgbrain_model.arrays import Floats

FEWEST_WEIGHTS = 1 << 18  # a smaller matrix stays in the processor's cache
BLOCK = 128  # weights that share a scale
DOMAIN = "com.microsoft"
INTEGER_ARITHMETIC = 4  # the operator's `accuracy_level`


def quantise(path: Path) -> bool:
    """Returns whether any matrix was large enough."""
    model = onnx.load(path)
    graph = model.graph
    large = {one.name: one for one in graph.initializer if math.prod(one.dims) >= FEWEST_WEIGHTS}
    products = [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in large]
    for node in products:
        weights = numpy_helper.to_array(large[node.input[1]])
        names = [f"{node.output[0]}.{part}" for part in ("codes", "scales")]
        codes, scales = _blocks(weights)
        graph.initializer.append(numpy_helper.from_array(codes, names[0]))
        graph.initializer.append(numpy_helper.from_array(scales, names[1]))
        rows, columns = weights.shape
        node.CopyFrom(
            helper.make_node(
                "MatMulNBits",
                [node.input[0], *names],
                list(node.output),
                domain=DOMAIN,
                K=rows,
                N=columns,
                bits=8,
                block_size=BLOCK,
                accuracy_level=INTEGER_ARITHMETIC,
            )
        )
    if products:
        used = {name for node in graph.node for name in node.input}
        for at in reversed(range(len(graph.initializer))):
            if graph.initializer[at].name not in used:
                del graph.initializer[at]
        model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
        onnx.save(model, path)
    return bool(products)


def _blocks(weights: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """[K, N] -> codes [N, blocks, BLOCK], in which 128 is zero, and scales [N, blocks]."""
    blocks = np.pad(weights.T, ((0, 0), (0, -len(weights) % BLOCK)))
    blocks = blocks.reshape(len(blocks), -1, BLOCK)
    scales = np.maximum(blocks.max(2), -blocks.min(2)) / 127 + np.float32(1e-20)
    blocks /= scales[:, :, None]
    blocks += 128.5
    return blocks.astype(np.uint8), scales
