"""wgpu computes and renders the workloads, each of which checks its own results."""

import json
import sys

from driver import Lanefold


def test_the_results_are_the_hosts(lanefold: Lanefold) -> None:
    report = json.loads(lanefold.run([sys.executable, "-m", "workloads", "--small", "--repeat=1"]))

    assert lanefold.is_named_in(report["device"])
    stages = {shader["stage"] for shader in lanefold.executed_shaders()}
    assert stages == {"comp", "vert", "frag"}
