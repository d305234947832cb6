import onnxruntime
import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.inference import runtime


def test_a_cuda_that_does_not_work_leaves_stdout_alone(household_model, monkeypatch, capsys):
    def preload_dlls():
        print("Failed to load libcudnn.so.9")
        raise RuntimeError("no cuDNN")

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [runtime.CUDA, runtime.CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload_dlls)
    monkeypatch.setattr(runtime, "_has_cuda_driver", lambda: True)
    assert runtime.Scorer(household_model, "auto").provider == runtime.CPU
    with pytest.raises(InputError, match="cannot use CUDA"):
        runtime.Scorer(household_model, "cuda")
    printed = capsys.readouterr()
    assert (printed.out, "libcudnn" in printed.err) == ("", True)
