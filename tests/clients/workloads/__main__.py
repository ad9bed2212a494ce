"""Runs workloads on the first Vulkan device, and prints its name and their seconds as JSON."""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras
from wgpu.classes import GPUDevice

from . import compute, render
from .workload import Workload

# Each workload, with its size as a test and as a benchmark.
WORKLOADS: dict[str, tuple[Callable[[GPUDevice, int], Workload], int, int]] = {
    "product": (compute.product, 64, 384),
    "tiled": (compute.tiled, 64, 384),
    "divergent": (compute.divergent, 1 << 12, 1 << 18),
    "atomics": (compute.atomics, 1 << 14, 1 << 21),
    "blur": (render.blur, 100, 1024),
    "triangles": (render.triangles, 2_000, 200_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="workloads", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    parser.add_argument("--small", action="store_true", help="use the sizes of the test")
    parser.add_argument("--repeat", type=int, default=3, help="take the median of so many runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    # wgpu hides a device that claims no conformance version, unless its flags or the environment
    # say otherwise.
    set_instance_extras(backends=["Vulkan"], flags=["WithEnv"])
    adapter = wgpu.gpu.request_adapter_sync()
    device = adapter.request_device_sync()

    seconds = {}
    for name in arguments.names or WORKLOADS:
        make, small, large = WORKLOADS[name]
        workload = make(device, small if arguments.small else large)
        # A driver may put off compiling until the first run, which therefore does not count.
        run(device, workload)
        seconds[name] = statistics.median(run(device, workload) for _ in range(arguments.repeat))
        workload.check()
    print(json.dumps({"device": adapter.info["device"], "seconds": seconds}))


def run(device: GPUDevice, workload: Workload) -> float:
    """The seconds from the submission of a workload's commands until they are done."""
    encoder = device.create_command_encoder()
    workload.record(encoder)
    commands = encoder.finish()
    start = time.perf_counter()
    device.queue.submit([commands])
    device.queue.on_submitted_work_done_sync()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
