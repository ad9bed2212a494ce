"""Workloads of one draw, to a square RGBA8 target."""

import math

import numpy as np
import wgpu
from numpy.typing import NDArray
from wgpu.classes import GPUCommandEncoder, GPUDevice, GPUTexture

from .workload import Workload, bind_group, shader

FORMAT = "rgba8unorm"

# Corners lie on a grid of so many steps to a pixel, which every rasterizer holds exactly.
SUBPIXELS = 16
# A triangle lies within a square of so many pixels a side.
BOX = 6


def blur(device: GPUDevice, size: int) -> Workload:
    """Nine bilinear samples for each pixel, clamped to the edge."""
    texels = np.random.default_rng(4).integers(0, 256, (size, size, 4), np.uint8)
    source = texture(device, size, FORMAT, "TEXTURE_BINDING|COPY_DST")
    device.queue.write_texture(
        {"texture": source}, texels, {"bytes_per_row": 4 * size}, source.size
    )
    target = texture(device, size, FORMAT, "RENDER_ATTACHMENT|COPY_SRC")
    module = shader(device, "blur")
    pipeline = device.create_render_pipeline(
        label="blur",
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": FORMAT}]},
    )
    sampler = device.create_sampler(mag_filter="linear", min_filter="linear")
    group = bind_group(device, pipeline, source.create_view(), sampler)

    def record(encoder: GPUCommandEncoder) -> None:
        commands = encoder.begin_render_pass(color_attachments=[cleared(target)])
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, group)
        commands.draw(3)
        commands.end()

    def check() -> None:
        # Along each axis, samples at -1.25, 0 and 1.25 texels give five texels these weights.
        weights = np.array([0.25, 0.75, 1, 0.75, 0.25]) / 3
        padded = np.pad(texels, [(2, 2), (2, 2), (0, 0)], "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (0, 1))
        expected = np.einsum("yxcij,i,j->yxc", windows, weights, weights)
        # Besides the last rounding, a filter may round its weights and its results to 8 bits.
        np.testing.assert_allclose(pixels(device, target), expected, 0, 1.5, err_msg="blur")

    return Workload(record, check)


def triangles(device: GPUDevice, count: int) -> Workload:
    """Triangles of a few pixels, with a colour at each corner, under a depth test."""
    size = 1 << round(math.log2(5 * count) / 2)
    random = np.random.default_rng(5)
    boxes = random.integers(0, size - BOX + 1, (count, 2))
    corners = random.integers(0, BOX * SUBPIXELS, (2 * count, 3, 2))
    # Single floats cannot interpolate well across a sliver.
    corners = corners[abs(doubled_areas(corners)) >= SUBPIXELS**2][:count]
    depths = random.permutation(count) / count
    colors = random.random((count, 3, 4))

    vertices = np.empty((count, 3, 7), np.float32)
    vertices[..., :2] = ((boxes[:, None] + corners / SUBPIXELS) * 2 / size - 1) * [1, -1]
    vertices[..., 2] = depths[:, None]
    vertices[..., 3:] = colors
    buffer = device.create_buffer_with_data(data=vertices, usage="VERTEX")
    attributes = [
        wgpu.VertexAttribute(format="float32x3", offset=0, shader_location=0),
        wgpu.VertexAttribute(format="float32x4", offset=12, shader_location=1),
    ]
    target = texture(device, size, FORMAT, "RENDER_ATTACHMENT|COPY_SRC")
    depth = texture(device, size, "depth32float", "RENDER_ATTACHMENT")
    module = shader(device, "triangles")
    pipeline = device.create_render_pipeline(
        label="triangles",
        layout="auto",
        vertex={"module": module, "buffers": [{"array_stride": 28, "attributes": attributes}]},
        depth_stencil={
            "format": depth.format,
            "depth_write_enabled": True,
            "depth_compare": "less",
        },
        fragment={"module": module, "targets": [{"format": FORMAT}]},
    )

    def record(encoder: GPUCommandEncoder) -> None:
        commands = encoder.begin_render_pass(
            color_attachments=[cleared(target)],
            depth_stencil_attachment={
                "view": depth.create_view(),
                "depth_clear_value": 1,
                "depth_load_op": "clear",
                "depth_store_op": "store",
            },
        )
        commands.set_pipeline(pipeline)
        commands.set_vertex_buffer(0, buffer)
        commands.draw(3 * count)
        commands.end()

    def check() -> None:
        expected = 255 * rasterize(size, boxes, corners, depths, colors)
        np.testing.assert_allclose(pixels(device, target), expected, 0, 1, err_msg="triangles")

    return Workload(record, check)


def rasterize(
    size: int,
    boxes: NDArray[np.int64],
    corners: NDArray[np.int64],
    depths: NDArray[np.float64],
    colors: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The picture of triangles whose corners are given in subpixels of their boxes."""
    # The edge across from each corner, turned so that the inside is on its positive side.
    starts = np.roll(corners, -1, axis=1)
    dx, dy = np.moveaxis(np.roll(corners, -2, axis=1) - starts, 2, 0)
    areas = doubled_areas(corners)
    dx, dy = np.sign(areas)[:, None] * [dx, dy]
    is_top_left = (dy < 0) | ((dy == 0) & (dx > 0))

    picture, nearest = np.zeros((size, size, 4)), np.ones((size, size))
    for pixel in np.ndindex(BOX, BOX):
        x, y = np.moveaxis(np.array(pixel) * SUBPIXELS + SUBPIXELS // 2 - starts, 2, 0)
        edges = dx * y - dy * x
        (covering,) = np.nonzero((edges + is_top_left > 0).all(axis=1))
        columns, rows = (boxes[covering] + pixel).T
        np.minimum.at(nearest, (rows, columns), depths[covering])
        passes = nearest[rows, columns] == depths[covering]
        seen = covering[passes]
        weights = edges[seen] / abs(areas[seen, None])
        picture[rows[passes], columns[passes]] = np.einsum("tv,tvc->tc", weights, colors[seen])
    return picture


def doubled_areas(corners: NDArray[np.int64]) -> NDArray[np.int64]:
    """Twice the area of each triangle. It is positive if the corners go clockwise."""
    x, y = np.moveaxis(corners[:, 1:] - corners[:, :1], 2, 0)
    return np.asarray(x[:, 0] * y[:, 1] - y[:, 0] * x[:, 1])


def texture(device: GPUDevice, size: int, format: str, usage: str) -> GPUTexture:
    return device.create_texture(size=(size, size, 1), format=format, usage=usage)


def cleared(target: GPUTexture) -> wgpu.RenderPassColorAttachment:
    view = target.create_view()
    return wgpu.RenderPassColorAttachment(view=view, load_op="clear", store_op="store")


def pixels(device: GPUDevice, target: GPUTexture) -> NDArray[np.uint8]:
    layout = {"bytes_per_row": 4 * target.width}
    data = device.queue.read_texture({"texture": target}, layout, target.size)
    return np.frombuffer(data, np.uint8).reshape(target.height, target.width, 4)
