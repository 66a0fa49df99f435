"""Train a network on labelled images, and export it as ONNX."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from blt_ros.cli.options import count


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--net", required=True, help="center-scale (first stage) or crop-resnet (second stage)")
    add("--data", required=True, type=Path, help="a label file or folder, or a YAML recipe")
    add("--steps", required=True, type=count, help="in all, those of a resumed run included")
    add("--output", required=True, type=Path, help="a folder; a checkpoint in it is resumed")
    add("--init", metavar="MODEL", help="start from a model that blt train wrote, or 'shipped'")
    add("--mine", metavar="MODEL", type=Path, help="dwell on this first stage's false proposals")
    add("--cache", type=Path, help="a folder for decoded pictures (default: OUTPUT/cache)")
    add("--seed", type=count, default=0)
    add("--threads", type=count, default=0, help="0 takes every core")
    add("--precision", choices=["int8", "float"], default="int8")


def run(arguments: Namespace) -> int:
    from blt_ros.training.run import Job, train

    job = Job(**{field.name: getattr(arguments, field.name) for field in fields(Job)})
    print(f"wrote {train(job)}")
    return 0
