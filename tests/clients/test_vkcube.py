"""vkcube turns by a fixed angle in each frame. `vkcube.png` is its tenth, as lavapipe draws it."""

from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageGrab
from Xlib import X
from Xlib.display import Display

from driver import Lanefold


def test_the_picture_is_lavapipes(lanefold: Lanefold, display: str) -> None:
    with closing(Display(display)) as connection:
        # A window with no background keeps the pixels of a window that closes above it.
        screen = connection.screen()
        size = screen.width_in_pixels, screen.height_in_pixels
        screen.root.create_window(0, 0, *size, 0, X.CopyFromParent).map()
        connection.sync()
        lanefold.run(["vkcube", "--c", "10", "--width", "400", "--height", "300"], DISPLAY=display)
        picture = ImageGrab.grab(xdisplay=display)

    actual = np.asarray(picture.crop(picture.getbbox()), int)
    expected = np.asarray(Image.open(Path(__file__).with_name("vkcube.png")), int)
    # Of the cube's 27,000 pixels, a few may differ: on an edge, or on the border of two texels.
    assert (abs(actual - expected) > 2).any(axis=2).sum() < 100
    assert {shader["stage"] for shader in lanefold.executed_shaders()} == {"vert", "frag"}
