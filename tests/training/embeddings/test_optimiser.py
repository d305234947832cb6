import torch
from torch.nn import functional

from kgbrain_training.embeddings.optimiser import RowAdagrad


def table_after_steps(sparse):
    torch.manual_seed(0)
    table = torch.randn(6, 4, requires_grad=True)
    optimiser = RowAdagrad([table], 0.3)
    for _ in range(3):
        rows = functional.embedding(torch.tensor([1, 4, 1, 1, 2]), table, sparse=sparse)
        (rows * torch.randn(5, 4)).sum().backward()
        optimiser.step()
        optimiser.zero_grad()
    return table


def test_a_cpus_sparse_step_is_a_gpus_dense_one_when_rows_repeat():
    torch.testing.assert_close(table_after_steps(sparse=True), table_after_steps(sparse=False))
