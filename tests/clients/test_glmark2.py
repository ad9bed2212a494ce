"""glmark2 is an OpenGL program, which Mesa's Zink runs on Vulkan.

With `--validate` it draws one frame of each scene, and compares a pixel with a value of its own.
"""

import re
from collections import Counter

from driver import Lanefold

# Without DRI3, which Xvfb lacks, Mesa loads Zink only if it is told to do with DRI2.
ZINK = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "LIBGL_KOPPER_DRI2": "1"}


def test_every_scene_validates(lanefold: Lanefold, display: str) -> None:
    report = lanefold.run(["glmark2", "--validate"], DISPLAY=display, **ZINK)

    [renderer] = re.findall(r"GL_RENDERER: +(zink .*)", report)
    assert lanefold.is_named_in(renderer)
    # Six scenes have no value to compare with.
    assert Counter(re.findall(r"Validation: (\w+)", report)) == {"Success": 27, "Unknown": 6}
