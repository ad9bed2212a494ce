"""Workloads of one dispatch, which reads some arrays and writes another."""

from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray
from wgpu.classes import GPUCommandEncoder, GPUDevice

from .workload import Workload, bind_group, shader


def product(device: GPUDevice, size: int, name: str = "product") -> Workload:
    """The product of two square matrices. Their elements are small integers, so it is exact."""
    a, b = np.random.default_rng(1).integers(-8, 9, (2, size, size)).astype(np.float32)
    return dispatch(device, name, (size // 16, size // 16), [a, b], a @ b, SIZE=size)


def tiled(device: GPUDevice, size: int) -> Workload:
    """The same product, through tiles in workgroup memory."""
    return product(device, size, "tiled")


def divergent(device: GPUDevice, count: int) -> Workload:
    """The steps of Collatz sequences, which differ from each lane to the next."""
    starts = np.random.default_rng(2).integers(1, 1 << 16, count, np.uint32)
    values, steps = starts, np.zeros(count, np.uint32)
    while (running := values != 1).any():
        values = np.where(running, np.where(values & 1, 3 * values + 1, values >> 1), values)
        steps += running
    return dispatch(device, "divergent", (count // 64, 1), [starts], steps)


def atomics(device: GPUDevice, count: int) -> Workload:
    """A histogram in a buffer, with the greatest value of each bin."""
    values = np.random.default_rng(3).integers(0, 1 << 32, count, np.uint32)
    bins = np.zeros((1024, 2), np.uint32)
    np.add.at(bins[:, 0], values % len(bins), 1)
    np.maximum.at(bins[:, 1], values % len(bins), values)
    return dispatch(device, "atomics", (count // 256, 1), [values], bins)


def dispatch(
    device: GPUDevice,
    name: str,
    workgroups: tuple[int, int],
    inputs: list[NDArray[Any]],
    expected: NDArray[Any],
    **constants: float,
) -> Workload:
    stage = wgpu.ProgrammableStage(module=shader(device, name), constants=constants)
    pipeline = device.create_compute_pipeline(label=name, layout="auto", compute=stage)
    buffers = [device.create_buffer_with_data(data=it, usage="STORAGE") for it in inputs]
    output = device.create_buffer(size=expected.nbytes, usage="STORAGE|COPY_SRC|COPY_DST")
    group = bind_group(device, pipeline, *buffers, output)

    def record(encoder: GPUCommandEncoder) -> None:
        encoder.clear_buffer(output)
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, group)
        commands.dispatch_workgroups(*workgroups)
        commands.end()

    def check() -> None:
        actual = np.frombuffer(device.queue.read_buffer(output), expected.dtype)
        np.testing.assert_array_equal(actual, expected.ravel(), name)

    return Workload(record, check)
