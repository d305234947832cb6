"""Replays a training step as one CUDA graph."""

import gc
from collections.abc import Callable

import torch

EAGER_STEPS = 3  # before the graph is recorded


class Replay:
    """`step` must have fixed shapes and settings, and never wait for the host."""

    def __init__(self, step: Callable[[], None]) -> None:
        self._step, self._eager_left = step, EAGER_STEPS
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._eager_left:
            self._eager_left -= 1
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                self._step()
            torch.cuda.current_stream().wait_stream(side)
            return
        if self._graph is None:
            gc.collect()  # freeing an earlier graph in mid-recording would spoil this one
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._step()
        self._graph.replay()
