"""Real Vulkan programs, each run through `lanefold vulkan` on four chips.

`cargo xtask cross-check --only clients` builds the driver and runs these tests.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from driver import Lanefold

TARGETS = ["gfx803", "gfx1030", "gfx1100", "gfx1201"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--lanefold", type=Path, required=True, help="the command, beside its driver")


@pytest.fixture(params=TARGETS)
def lanefold(request: pytest.FixtureRequest, tmp_path: Path) -> Lanefold:
    executable = request.config.getoption("lanefold").resolve()
    return Lanefold(executable, request.param, tmp_path / "statistics.jsonl")


@pytest.fixture
def display() -> Iterator[str]:
    """The name of a new X server's display."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nocursor", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()
