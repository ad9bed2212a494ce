"""llama.cpp's Vulkan back end must give the logits that its CPU back end gives."""

from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import tiny_model
from driver import Command, Lanefold, run

WITH_MATRIX_CORES = ["gfx1100", "gfx1201"]

# A batch takes products of matrices, and a single token products of a matrix and a vector.
BATCH: Command = ["--flash-attn", "off"]
ATTENTION: Command = ["--flash-attn", "on"]
TOKENS: Command = ["--flash-attn", "on", "--ubatch-size", "1"]


# The logits spread by about 1. On the newer chips llama.cpp sums a batch in 16-bit floats, or
# rounds its activations to 8 bits if the weights are quantized.
@pytest.mark.parametrize(
    ("weights", "flags", "tolerance"),
    [
        pytest.param("F16", TOKENS, 0.01, id="f16-tokens"),
        pytest.param("F16", BATCH, 0.04, id="f16-batch"),
        pytest.param("F16", ATTENTION, 0.04, id="f16-attention"),
        pytest.param("BF16", BATCH, 0.12, id="bf16-batch"),
        pytest.param("Q4_K_M", TOKENS, 0.01, id="q4-tokens"),
        pytest.param("Q4_K_M", BATCH, 0.12, id="q4-batch"),
    ],
)
def test_the_logits_are_the_cpus(
    lanefold: Lanefold, weights: str, flags: Command, tolerance: float, tmp_path: Path
) -> None:
    original, model, widened = (tmp_path / f"{it}.gguf" for it in ["original", "model", "widened"])
    tiny_model.write(original)
    run(["llama-quantize", original, model, weights])
    # The CPU gets the same weights as single floats, or it would round its activations too.
    run(["llama-quantize", "--allow-requantize", model, widened, "F32"])

    run([*evaluate(widened, "none"), *BATCH], GGML_VK_VISIBLE_DEVICES="")
    lanefold.run([*evaluate(model, "Vulkan0"), *flags], GGML_VK_VISIBLE_DEVICES="0")

    assert logits(widened).std() > 0.5
    np.testing.assert_allclose(logits(model), logits(widened), 0, tolerance)
    # llama.cpp leaves to the CPU whatever it thinks that the device cannot do.
    shaders = lanefold.executed_shaders()
    assert len(shaders) >= 10
    # Matrix cores get through the model in just under a million instructions.
    least = 900_000 if lanefold.target in WITH_MATRIX_CORES else 1_000_000
    assert sum(shader["executed"] for shader in shaders) > least


def test_matrix_cores_are_reported_and_used(lanefold: Lanefold, tmp_path: Path) -> None:
    has_cores = lanefold.target in WITH_MATRIX_CORES
    devices = lanefold.run(
        ["sh", "-c", "llama-bench --list-devices 2>&1"], GGML_VK_VISIBLE_DEVICES="0"
    )
    assert f"matrix cores: {'KHR_coopmat' if has_cores else 'none'}" in devices

    model, dump = tmp_path / "model.gguf", tmp_path / "dump"
    tiny_model.write(model)
    command: Command = [*evaluate(model, "Vulkan0"), *ATTENTION]
    lanefold.run(command, ["--dump", dump], GGML_VK_VISIBLE_DEVICES="0")
    assert any("v_wmma" in listing.read_text() for listing in dump.glob("*.s")) == has_cores


def evaluate(model: Path, device: str) -> Command:
    """The command that writes the logits after a prompt of 29 tokens."""
    command: Command = ["llama-debug", "--model", model, "--prompt", "The quick brown fox"]
    command += ["--device", device, "--gpu-layers", "all", "--threads", "1", "--no-warmup"]
    return [*command, "--save-logits", "--logits-output-dir", model.parent]


def logits(model: Path) -> NDArray[np.float32]:
    return np.fromfile(model.with_name(f"llamacpp-{model.stem}.bin"), np.float32)
