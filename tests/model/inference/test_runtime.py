import os
import subprocess
import sys

import onnxruntime
import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.inference import runtime


def test_telemetry_is_off_before_any_module_can_import_onnx_runtime():
    program = "import kgbrain_model, os, sys; print(os.environ[sys.argv[1]], *sys.modules)"
    name = "ORT_DISABLE_TELEMETRY"
    unset = {key: value for key, value in os.environ.items() if key != name}
    printed = subprocess.check_output([sys.executable, "-c", program, name], env=unset, text=True)
    value, *modules = printed.split()
    assert (value, "onnxruntime" in modules) == ("1", False)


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
