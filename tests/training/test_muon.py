import pytest
import torch

from kgbrain_training.muon import Muon


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_it_steps_as_torchs_own_does_on_each_matrix_of_a_stack(shape):
    torch.manual_seed(0)
    stack, alone = torch.zeros(2, *shape), torch.zeros(shape)
    ours = Muon([stack], 0.1, 0.5)
    theirs = torch.optim.Muon([alone], 0.1, 0.5, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        stack.grad = torch.randn_like(stack)
        alone.grad = stack.grad[1].clone()
        ours.step()
        theirs.step()
    assert (stack[1] - alone).norm() < 0.03 * alone.norm()  # torch's rounds to bfloat16
