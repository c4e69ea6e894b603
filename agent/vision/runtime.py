"""ONNX Runtime, on one thread and with its telemetry off."""

import os
from pathlib import Path
from typing import Any

from streams.errors import UserError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "coreml": "CoreMLExecutionProvider"}

Session = Any  # ONNX Runtime ships no types


def load_network(path: Path) -> onnx.ModelProto:
    """Read one of OpenCV Zoo's block-quantised files as a plain float network.

    ONNX Runtime refuses both files as they are: SFace's lists its weights as inputs, and YuNet's has one-block tensors.
    """
    model = onnx.load(path)
    graph = model.graph
    del graph.input[1:]
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "DequantizeLinear"]:
        values, scales, zeros = (numpy_helper.to_array(stored[name]) for name in node.input)
        block = next(attribute.i for attribute in node.attribute if attribute.name == "block_size")
        whole = np.s_[..., : values.shape[-1]]
        weights = values.astype(np.float32)
        weights -= zeros.repeat(block, -1)[whole]
        weights *= scales.repeat(block, -1)[whole]
        graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))
        graph.node.remove(node)
    return model


def open_session(model: onnx.ModelProto, provider: str = "cpu") -> Session:
    wanted = PROVIDERS[provider]
    if wanted not in onnxruntime.get_available_providers():
        raise UserError(
            f'provider = "{provider}" needs a build of ONNX Runtime with {wanted}, and this one lacks it: '
            'install such a build, or set provider = "cpu"'
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it keeps a plan for every input size that it has seen
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=[wanted])
    if wanted not in session.get_providers():
        raise UserError(f'ONNX Runtime could not start {wanted}: check its drivers, or set provider = "cpu"')
    return session
