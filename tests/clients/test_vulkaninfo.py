"""vulkaninfo asks for every property, feature and format, and for each kind of surface."""

import re

from driver import Lanefold


def test_the_chip_is_the_only_device(lanefold: Lanefold, display: str) -> None:
    report = lanefold.run(["vulkaninfo", "--show-formats"], DISPLAY=display)

    def values(name: str) -> list[str]:
        return re.findall(rf"^\s*{name}\s*= (.*)$", report, re.MULTILINE)

    [name] = values("deviceName")
    assert lanefold.is_named_in(name)
    assert values("vendorID") == ["0x1002"]
    assert values("apiVersion")[0].startswith("1.3.")
    assert values("maxSubgroupSize")[0] == "64"
    assert values("minSubgroupSize")[0] == ("64" if lanefold.target == "gfx803" else "32")

    surfaces = report.partition("Presentable Surfaces")[2].partition("Device Groups")[0]
    for word in ["VK_KHR_xcb_surface", "VK_KHR_xlib_surface", "B8G8R8A8_SRGB", "MODE_FIFO_KHR"]:
        assert word in surfaces
