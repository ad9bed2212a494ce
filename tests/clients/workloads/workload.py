"""What the workloads have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import wgpu
from wgpu.classes import (
    GPUBindGroup,
    GPUBuffer,
    GPUCommandEncoder,
    GPUComputePipeline,
    GPUDevice,
    GPURenderPipeline,
    GPUSampler,
    GPUShaderModule,
    GPUTextureView,
)


@dataclass(frozen=True)
class Workload:
    """Commands that give the same results each time that they run."""

    record: Callable[[GPUCommandEncoder], None]
    # Raises an error unless the results are those worked out on the host.
    check: Callable[[], None]


def shader(device: GPUDevice, name: str) -> GPUShaderModule:
    code = Path(__file__).with_name(f"{name}.wgsl").read_text()
    return device.create_shader_module(label=name, code=code)


def bind_group(
    device: GPUDevice,
    pipeline: GPUComputePipeline | GPURenderPipeline,
    *resources: GPUBuffer | GPUTextureView | GPUSampler,
) -> GPUBindGroup:
    """A pipeline's first group, from resources in the order of their bindings."""
    entries = [wgpu.BindGroupEntry(binding=i, resource=it) for i, it in enumerate(resources)]
    return device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
