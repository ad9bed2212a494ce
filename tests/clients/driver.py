"""Runs programs, on our driver or without it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = list[str | Path]

# A client that takes longer than this hangs.
TIMEOUT_SECONDS = 600


def run(command: Command, **variables: str) -> str:
    """Runs a program, which must succeed, and returns its standard output.

    pytest shows both of its streams if the test fails.
    """
    process = subprocess.run(
        command,
        cwd=Path(__file__).parent,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )
    print(process.stdout)
    process.check_returncode()
    return process.stdout


@dataclass(frozen=True)
class Lanefold:
    """Our driver, as one chip."""

    executable: Path
    target: str
    statistics: Path

    def run(self, command: Command, more_flags: Command | None = None, /, **variables: str) -> str:
        """Runs a program, which must succeed with no fault on the device."""
        flags: Command = ["--target", self.target, "--stats", self.statistics, *(more_flags or [])]
        return run([self.executable, "vulkan", *flags, "--", *command], **variables)

    def executed_shaders(self) -> list[dict[str, Any]]:
        """The statistics of each shader that the emulator has run."""
        shaders = map(json.loads, self.statistics.read_text().splitlines())
        return [shader for shader in shaders if shader["executed"] > 0]

    def is_named_in(self, text: str) -> bool:
        return all(word in text for word in ["lanefold", self.target, "emulated"])
