"""Stores a graph's large matrices in 8 bits, and its large tables in 16.

One question's product is bound by the bytes read. ONNX Runtime's MatMulNBits rounds each row of
its input on its own scale, so a question's scores do not depend on the rest of its batch.
"""

import math
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from kgbrain_model.arrays import Floats

FEWEST_WEIGHTS = 1 << 18  # a smaller matrix stays in the processor's cache
BLOCKS = 128, 64  # weights that share a scale: the first size that needs the least padding
COLUMN_GROUP = 8  # columns that CUDA's kernel takes at once
DOMAIN = "com.microsoft"
INTEGER_ARITHMETIC = 4  # the operator's `accuracy_level`


def quantise(path: Path) -> bool:
    """Returns whether any matrix was large enough."""
    model = onnx.load(path)
    graph = model.graph
    large = {one.name: one for one in graph.initializer if math.prod(one.dims) >= FEWEST_WEIGHTS}
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in large:
            nodes += _quantised_product(graph, node, numpy_helper.to_array(large[node.input[1]]))
        elif node.op_type == "Gather" and node.input[0] in large:
            nodes += _halved_look_up(graph, node, numpy_helper.to_array(large[node.input[0]]))
        else:
            nodes.append(node)
    if len(nodes) == len(graph.node):
        return False
    del graph.node[:]
    graph.node.extend(nodes)
    used = {name for node in graph.node for name in node.input}
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name not in used:
            del graph.initializer[at]
    model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    onnx.save(model, path)
    return True


def _halved_look_up(
    graph: onnx.GraphProto, look_up: onnx.NodeProto, table: Floats
) -> list[onnx.NodeProto]:
    """The nodes that replace `look_up`, with its table in 16 bits."""
    result = look_up.output[0]
    halved, rows = f"{result}.table", f"{result}.rows"
    graph.initializer.append(numpy_helper.from_array(table.astype(np.float16), halved))
    return [
        helper.make_node("Gather", [halved, look_up.input[1]], [rows]),
        helper.make_node("Cast", [rows], [result], to=onnx.TensorProto.FLOAT),
    ]


def _quantised_product(
    graph: onnx.GraphProto, product: onnx.NodeProto, weights: Floats
) -> list[onnx.NodeProto]:
    """The nodes that replace `product`. Their constants are added to `graph`.

    CUDA's fast kernel takes only whole blocks of rows and whole groups of columns, so the matrix
    and the input are padded with zeros, and the output is cut back.
    """
    result = product.output[0]

    def constant(name: str, values: ArrayLike) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(values), f"{result}.{name}"))
        return f"{result}.{name}"

    rows, columns = weights.shape
    block = min(BLOCKS, key=lambda size: -rows % size)
    more_rows, more_columns = -rows % block, -columns % COLUMN_GROUP
    codes, scales = _blocks(np.pad(weights.T, ((0, more_columns), (0, more_rows))), block)
    padded_input, padded_result = f"{result}.padded_input", f"{result}.padded"
    last_axis = constant("axis", [-1])
    padding = [product.input[0], constant("pads", [0, more_rows]), "", last_axis]
    cutting = [padded_result, constant("start", [0]), constant("end", [columns]), last_axis]
    return [
        helper.make_node("Pad", padding, [padded_input]),
        helper.make_node(
            "MatMulNBits",
            [padded_input, constant("codes", codes), constant("scales", scales)],
            [padded_result],
            domain=DOMAIN,
            K=rows + more_rows,
            N=columns + more_columns,
            bits=8,
            block_size=block,
            accuracy_level=INTEGER_ARITHMETIC,
        ),
        helper.make_node("Slice", cutting, [result]),
    ]


def _blocks(columns: Floats, block: int) -> tuple[NDArray[np.uint8], Floats]:
    """[N, K] -> codes [N, blocks, block], in which 128 is zero, and scales [N, blocks]."""
    blocks = columns.reshape(len(columns), -1, block)
    scales = (np.maximum(blocks.max(2), -blocks.min(2)) / 127 + 1e-20).astype(np.float32)
    blocks /= scales[:, :, None]
    blocks += 128.5
    return blocks.astype(np.uint8), scales
