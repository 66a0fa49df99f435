"""Export a DETR, RT-DETR or D-FINE detector from Hugging Face, for use as the second stage."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

from blt_ros.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="such as facebook/detr-resnet-50, or a local folder")
    parser.add_argument("--output", required=True, type=Path, help="a new or empty folder")


def run(arguments: Namespace) -> int:
    if arguments.output.exists() and any(arguments.output.iterdir()):
        raise InputError(f"{arguments.output} is not empty")
    import_module("transformers")  # before torch, whose absence would name the `train` extra
    from blt_ros.training.hugging_face import export_detector

    print(f"wrote {export_detector(arguments.name, arguments.output)}")
    return 0
