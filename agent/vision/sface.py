"""The SFace network: an aligned face in, 128 numbers out.

SFace is a MobileNet: 3×3 filters on each channel alternate with matrix products across channels. On a CPU, ONNX
Runtime spends most of its time on the activations between them. `IntegerSFace` gives it only the products, in
8-bit integers, and does everything between two products in one numba pass.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numba import njit
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from agent.arrays import Floats, Image
from agent.vision.runtime import load_network, open_session

Sums = NDArray[np.int32]

_BLOCKS = range(2, 15)
_WEIGHT_LIMIT = 63  # without VNNI, x86 adds two products in 16 bits, which would overflow with larger weights
_FINITE_MATHS = {"contract", "reassoc", "nnan", "ninf", "nsz"}


class PublishedSFace:
    """The network as published, on any of ONNX Runtime's providers."""

    def __init__(self, path: Path, provider: str) -> None:
        self._session = open_session(load_network(path), provider)

    def __call__(self, chip: Image) -> Floats:
        planes = chip[:, :, ::-1].transpose(2, 0, 1)[None].astype(np.float32)
        return np.asarray(self._session.run(None, {"data": planes})[0][0])


class _Product:
    """Multiplies rows of bytes, whose zero is 128, by a fixed matrix. `units` turns the sums back into floats."""

    def __init__(self, matrix: Floats) -> None:
        self.units = (np.maximum(np.abs(matrix).max(axis=0), 1e-20) / _WEIGHT_LIMIT).astype(np.float32)
        constants = {"matrix": np.rint(matrix / self.units).astype(np.int8), "zero": np.array(128, np.uint8)}
        graph = helper.make_graph(
            [helper.make_node("MatMulInteger", ["rows", "matrix", "zero"], ["sums"])],
            "product",
            [helper.make_tensor_value_info("rows", TensorProto.UINT8, None)],
            [helper.make_tensor_value_info("sums", TensorProto.INT32, None)],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        self._session = open_session(
            helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
        )

    def __call__(self, rows: Image) -> Sums:
        sums: Sums = self._session.run(["sums"], {"rows": rows})[0]
        return sums


@dataclass(frozen=True)
class _Convolution:
    """One convolution with its batch normalisation folded in, and the slope of its activation below zero."""

    weights: Floats  # (inputs, channels)
    bias: Floats
    slope: Floats


class _Weights:
    """The arrays in the published file, by the names that it gives them."""

    def __init__(self, path: Path) -> None:
        graph = load_network(path).graph
        self._arrays = {tensor.name: tensor for tensor in graph.initializer}
        self._nodes: dict[str, onnx.NodeProto] = {node.output[0]: node for node in graph.node}

    def array(self, name: str) -> Floats:
        stored = name if name in self._arrays else self._nodes[name].input[0]  # a Reshape of stored weights
        return numpy_helper.to_array(self._arrays[stored])

    def attribute(self, node: str, name: str) -> onnx.AttributeProto:
        attributes: list[onnx.AttributeProto] = list(self._nodes[node].attribute)
        return next(attribute for attribute in attributes if attribute.name == name)

    def inputs(self, node: str) -> list[Floats]:
        return [self.array(name) for name in self._nodes[node].input[1:]]

    def normalisation(self, node: str) -> tuple[Floats, Floats]:
        """A batch normalisation as a gain and a bias."""
        gamma, beta, mean, variance = self.inputs(node)
        gain = gamma / np.sqrt(variance + self.attribute(node, "epsilon").f)
        return gain, beta - gain * mean

    def convolution(self, name: str) -> _Convolution:
        gain, bias = self.normalisation(f"{name}_batchnorm")
        weights = self.inputs(f"{name}_conv2d")[0].reshape(len(gain), -1).T * gain
        return _Convolution(np.ascontiguousarray(weights), bias, self.inputs(f"{name}_relu")[0].ravel())


class IntegerSFace:
    """The same network, rearranged for a CPU."""

    def __init__(self, path: Path) -> None:
        weights = _Weights(path)
        self._mixers = [weights.convolution(f"conv_{number}") for number in (1, *_BLOCKS)]
        self._filters = [weights.convolution(f"conv_{number}_dw") for number in _BLOCKS]
        self._strides = [weights.attribute(f"conv_{number}_dw_conv2d", "strides").ints[0] for number in _BLOCKS]
        # From the network's (RGB, row, column) to the chip's (row, column, BGR). It takes (pixel - 127.5) / 128.
        first = self._mixers[0].weights.reshape(3, 3, 3, -1)[::-1].transpose(1, 2, 0, 3).reshape(27, -1) / 128
        self._products = [_Product(first.astype(np.float32)), *(_Product(mixer.weights) for mixer in self._mixers[1:])]

        gain, bias = weights.normalisation("bn1")
        matrix, offset = weights.inputs("pre_fc1")
        matrix = matrix.reshape(len(offset), len(gain), -1)
        out_gain, out_bias = weights.normalisation("fc1")
        self._gain = gain
        self._offset = (offset + matrix.sum(axis=2) @ bias) * out_gain + out_bias
        self._head = _Product(matrix.transpose(0, 2, 1).reshape(len(offset), -1).T)
        self._head_units = self._head.units * out_gain

    def __call__(self, chip: Image) -> Floats:
        rows = neighbourhoods(np.ascontiguousarray(chip))
        steps = np.ones(len(rows), np.float32)
        for product, mixer, filters, stride in zip(
            self._products, self._mixers, self._filters, self._strides, strict=False
        ):
            rows, steps = between_products(
                product(rows), steps, product.units, mixer.bias, mixer.slope,
                filters.weights, filters.bias, filters.slope, stride,
            )  # fmt: skip
        product, mixer = self._products[-1], self._mixers[-1]
        features = np.empty((len(rows), len(mixer.bias)), np.float32)
        activate(product(rows), steps, product.units, mixer.bias, mixer.slope, features)
        rows = np.empty((1, features.size), np.uint8)
        step = quantise((features * self._gain).ravel(), rows[0])
        return np.asarray(self._head(rows)[0] * (step * self._head_units) + self._offset, np.float32)


@njit(cache=True)
def neighbourhoods(chip: Image) -> Image:
    """Each pixel's 3×3 neighbourhood as a row, (pixels, 27), with mid-grey beyond the edge."""
    side = len(chip)
    padded = np.full((side + 2, 3 * (side + 2)), 128, np.uint8)
    flat = chip.reshape(side, 3 * side)
    for y in range(side):
        source, target = flat[y], padded[y + 1, 3:]
        for x in range(3 * side):
            target[x] = source[x]
    rows = np.empty((side * side, 27), np.uint8)
    for y in range(side):
        for x in range(side):
            for dy in range(3):
                for k in range(9):
                    rows[y * side + x, 9 * dy + k] = padded[y + dy, np.uint64(3 * x + k)]
    return rows


@njit(cache=True, fastmath=_FINITE_MATHS, inline="always")
def activate(sums: Sums, steps: Floats, units: Floats, bias: Floats, slope: Floats, out: Floats) -> None:
    """Turn a product's (pixels, channels) sums into floats, and apply the parametric ReLU."""
    for pixel in range(len(sums)):
        step = steps[pixel]
        for c in range(sums.shape[1]):
            value = np.float32(sums[pixel, c]) * step * units[c] + bias[c]
            leak = value * slope[c]
            out[pixel, c] = value if value > 0 else leak


@njit(cache=True, fastmath=_FINITE_MATHS, inline="always")
def quantise(values: Floats, out: Image) -> np.float32:
    """Write `values` as bytes about 128, and return the size of one step."""
    bits = values.view(np.int32)  # magnitudes order as their bits do, and a maximum of integers vectorises
    largest = np.int32(1 << 24)
    for c in range(len(values)):
        largest = max(largest, np.int32(bits[c] & 0x7FFFFFFF))
    per_step = np.float32(127) / max(np.int32(largest).view(np.float32), np.float32(1e-20))
    for c in range(len(values)):
        out[c] = np.int32(values[c] * per_step + np.float32(128.5))
    return np.float32(1) / per_step


@njit(cache=True, fastmath=_FINITE_MATHS, error_model="numpy")
def between_products(
    sums: Sums, steps: Floats, units: Floats, bias: Floats, slope: Floats,
    taps: Floats, filter_bias: Floats, filter_slope: Floats, stride: int,
) -> tuple[Image, Floats]:  # fmt: skip
    """Activate a square picture of sums, filter each channel with its (9, channels) `taps`, activate and quantise.

    Returns the next product's rows, and each row's step. Only three lines of floats exist at a time.
    """
    side, channels = int(np.sqrt(len(sums))), sums.shape[1]
    out_side = side // stride
    rows, out_steps = np.empty((out_side**2, channels), np.uint8), np.empty(out_side**2, np.float32)
    lines = np.zeros((4, side + 2, channels), np.float32)  # the last stays zero: the padding above and below
    values = np.empty(channels, np.float32)
    ready = 0
    for y in range(0, side, stride):
        while ready < min(y + 2, side):
            line = slice(ready * side, (ready + 1) * side)
            activate(sums[line], steps[line], units, bias, slope, lines[ready % 3, 1:])
            ready += 1
        above, level, below = lines[(y - 1) % 3 if y else 3], lines[y % 3], lines[(y + 1) % 3 if y + 1 < side else 3]
        for column in range(out_side):
            x = np.uint64(column * stride)
            x1, x2 = x + np.uint64(1), x + np.uint64(2)
            for c in range(channels):
                value = (
                    above[x, c] * taps[0, c] + above[x1, c] * taps[1, c] + above[x2, c] * taps[2, c]
                    + level[x, c] * taps[3, c] + level[x1, c] * taps[4, c] + level[x2, c] * taps[5, c]
                    + below[x, c] * taps[6, c] + below[x1, c] * taps[7, c] + below[x2, c] * taps[8, c]
                ) + filter_bias[c]  # fmt: skip
                leak = value * filter_slope[c]
                values[c] = value if value > 0 else leak
            pixel = y // stride * out_side + column
            out_steps[pixel] = quantise(values, rows[pixel])
    return rows, out_steps
