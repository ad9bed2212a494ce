"""llama.cpp's Vulkan back end must give the logits that its CPU back end gives."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import tiny_model
from driver import Command, Lanefold, run

PROMPT = "The quick brown fox"

# The greatest error in a logit, for each type of weights. The logits spread by about 1. With
# quantized weights each back end also rounds the activations to 8 bits, in a way of its own.
TOLERANCES = {"F16": 0.02, "Q4_K_M": 0.15}

# A batch takes products of matrices, and a single token products of a matrix and a vector.
MODES = {
    "batch": ["--flash-attn", "off"],
    "tokens": ["--flash-attn", "on", "--ubatch-size", "1"],
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("weights", TOLERANCES)
def test_the_logits_are_the_cpus(
    lanefold: Lanefold, weights: str, mode: str, tmp_path: Path
) -> None:
    original, model = tmp_path / "original.gguf", tmp_path / "model.gguf"
    tiny_model.write(original)
    run(["llama-quantize", original, model, weights])

    def logits(run: Callable[..., str], device: str) -> NDArray[np.float32]:
        command: Command = ["llama-debug", "--model", model, "--prompt", PROMPT, *MODES[mode]]
        command += ["--device", device, "--gpu-layers", "all", "--threads", "1", "--no-warmup"]
        command += ["--save-logits", "--logits-output-dir", tmp_path / device]
        run(command, GGML_VK_VISIBLE_DEVICES="" if device == "none" else "0")
        return np.fromfile(tmp_path / device / "llamacpp-model.bin", np.float32)

    expected = logits(run, "none")
    assert expected.std() > 0.5
    np.testing.assert_allclose(logits(lanefold.run, "Vulkan0"), expected, 0, TOLERANCES[weights])

    # llama.cpp leaves to the CPU whatever it thinks that the device cannot do.
    shaders = lanefold.executed_shaders()
    assert len(shaders) >= 6
    assert sum(shader["executed"] for shader in shaders) > 1_000_000
