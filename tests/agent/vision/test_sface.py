import numpy as np
import pytest
from scipy.ndimage import correlate

from agent.vision import sface
from agent.vision.matcher import unit
from agent.vision.weights import SFACE
from streams.errors import UserError
from tests.helpers.stage import Actor, draw

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.normal(size=shape).astype(np.float32)


def prelu(values, slope):
    return np.where(values > 0, values, values * slope)


def test_neighbourhoods_are_sliding_windows():
    chip = rng.integers(0, 256, (9, 9, 3), np.uint8)
    padded = np.pad(chip, ((1, 1), (1, 1), (0, 0)), constant_values=128)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3, 3))
    assert np.array_equal(sface.neighbourhoods(chip), windows.reshape(81, 27))


@pytest.mark.parametrize("scale", [0, 1e-3, 1, 1e4])
def test_quantise_is_within_half_a_step(scale):
    values, out = floats(100) * np.float32(scale), np.empty(100, np.uint8)
    step = sface.quantise(values, out)
    assert step == pytest.approx(np.abs(values).max() / 127, rel=1e-5, abs=1e-20)
    assert np.abs((out - 128.0) * step - values).max() <= 0.501 * step


@pytest.mark.parametrize(("side", "stride"), [(8, 1), (8, 2), (7, 1), (1, 1)])
def test_the_pass_between_products_matches_scipy(side, stride):
    sums, steps = rng.integers(-99, 99, (side * side, 20), np.int32), floats(side * side)
    units, bias, slope, filter_bias, filter_slope = floats(5, 20)
    taps = floats(9, 20)
    activated, out = prelu(sums * steps[:, None] * units + bias, slope), np.empty(sums.shape, np.float32)
    sface.activate(sums, steps, units, bias, slope, out)
    assert out == pytest.approx(activated, rel=1e-4, abs=1e-3)

    planes = activated.T.reshape(20, side, side)
    filtered = np.array([correlate(p, t.reshape(3, 3), mode="constant") for p, t in zip(planes, taps.T, strict=True)])
    expected = prelu(filtered[:, ::stride, ::stride].reshape(20, -1).T + filter_bias, filter_slope)
    rows, row_steps = sface.between_products(sums, steps, units, bias, slope, taps, filter_bias, filter_slope, stride)
    assert np.abs(rows - 128.0 - expected / row_steps[:, None]).max() <= 0.51


def test_the_integer_network_agrees_with_the_published_one(weights):
    quick, published = sface.IntegerSFace(weights / SFACE.name), sface.PublishedSFace(weights / SFACE.name, "cpu")
    for person, tint in ((5, (1, 1, 1)), (6, (0.6, 0.8, 1)), (10, (0.2, 0.2, 0.2))):
        chip = (draw([Actor(person, 56, 50, height_px=130)])[:112, :112] * tint).astype(np.uint8)
        assert unit(quick(chip)) @ unit(published(chip)) > 0.99


def test_a_missing_provider_is_named(weights):
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has CUDA")
    with pytest.raises(UserError, match="CUDAExecutionProvider"):
        sface.PublishedSFace(weights / SFACE.name, "cuda")
