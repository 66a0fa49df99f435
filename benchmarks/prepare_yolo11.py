"""Give the peer its fastest set-up: any frame size, people only, and bytes straight in.

Reads Ultralytics' int8 OpenVINO export of YOLO11n, which is fixed at 640x640 with 80 classes.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from blt_ros.inference.runtimes import import_openvino, openvino_core

ov = import_openvino()
ops = ov.opset13


def free_attention(layers: list[Any]) -> None:
    """Let the attention block's three reshapes follow the size of its input."""
    split, *joins = (
        op for op in layers if op.get_type_name() == "Reshape" and ".attn/" in op.friendly_name
    )
    batch, heads, channels, _ = split.input_value(1).get_node().get_data()
    split.input(1).replace_source_output(
        ops.constant(np.array([batch, heads, channels, -1])).output(0)
    )
    source = split.input_value(0).get_node().input_value(0)
    sides = ops.gather(ops.shape_of(source), np.array([2, 3]), 0)
    for join in joins:
        leading = ops.constant(join.input_value(1).get_node().get_data()[:2].astype(np.int64))
        join.input(1).replace_source_output(ops.concat([leading, sides], 0).output(0))


def keep_first(consumer: Any, axis: int) -> None:
    """Cut the constants behind an input down to their first class."""
    node = consumer.get_source_output().get_node()
    if node.get_type_name() == "Constant":
        consumer.replace_source_output(ops.constant(node.get_data().take([0], axis)).output(0))
    for each in node.inputs():
        keep_first(each, axis)


def prepare(source: Path) -> Any:
    model = openvino_core().read_model(source)
    layers = model.get_ordered_ops()
    free_attention(layers)
    heads = [
        op
        for op in layers
        if "model.23/aten::cat" in op.friendly_name and len(op.output(0).shape) == 4
    ]
    for head in heads:
        scores = head.input_value(1).get_node()
        keep_first(scores.input(1), axis=1)
        keep_first(scores.input_value(0).get_node().input(1), axis=0)
    model = ov.Model([head.output(0) for head in heads], model.get_parameters())
    model.reshape([1, 3, -1, -1])
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255)
    swap_first_filters(layers)
    return steps.build()


def swap_first_filters(layers: list[Any]) -> None:
    """Take BGR by reordering the first filters, which costs nothing for each frame."""
    first = next(op for op in layers if op.get_type_name() == "Convolution")
    convert = first.input_value(1).get_node().input_value(0).get_node()
    filters = convert.input_value(0).get_node().get_data()
    convert.input(0).replace_source_output(ops.constant(filters[:, ::-1].copy()).output(0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="yolo11n.xml")
    parser.add_argument("output", type=Path, help="the .xml file to write")
    arguments = parser.parse_args()
    ov.save_model(prepare(arguments.source), arguments.output, compress_to_fp16=False)
