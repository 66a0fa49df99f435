"""Train a network on labelled images, and export it as ONNX."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields
from pathlib import Path

from blt_ros.cli.options import count, positive
from blt_ros.errors import InputError

_NETWORK_OPTIONS = "backbone", "refinements", "suppression", "sensors", "riders"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--net",
        help="a first stage: center-scale, cascade-mv2. A second: crop-resnet, alfnet, lsfm. "
        "One to distil: dinov2. Without it, --teacher adapts both shipped stages",
    )
    add("--data", required=True, type=Path, help="labels, footage for --teacher, or a YAML recipe")
    add("--steps", required=True, type=count, help="in all, those of a resumed run included")
    add("--output", required=True, type=Path, help="a folder; a checkpoint in it is resumed")
    add(
        "--init",
        metavar="MODEL",
        help="start from a model that blt train wrote, 'shipped' or 'open'",
    )
    add("--init-thermal", metavar="MODEL", help="start a fusion's thermal branch from this one")
    add("--freeze-colour", action="store_true", help="a fusion trains all but its colour branch")
    add("--mine", metavar="MODEL", type=Path, help="dwell on this first stage's false proposals")
    add("--validate", metavar="DATA", type=Path, help="other labels, to report on as it trains")
    add("--distil", metavar="MODEL", type=Path, help="also learn from this stronger network's maps")
    add(
        "--upright-teacher",
        action="store_true",
        help="follow the --distil model on upright people only, not on turned, wide or close ones",
    )
    add("--rate", type=float, help="the learning rate of trained layers (default: by network)")
    add("--batch", type=positive, help="canvases in a step (default: 2 to 8, by network)")
    add("--fresh", type=positive, help="of those, the new ones; the rest repeat (default: all)")
    add("--workers", type=count, help="processes that draw canvases, to keep a GPU busy")
    add("--cache", type=Path, help="a folder for the cached pictures (default: OUTPUT/cache)")
    add("--seed", type=count, default=0)
    add("--threads", type=count, default=0, help="0 takes every core")
    add("--precision", choices=["int8", "float"], default="int8")
    add("--mixup", action="store_true", help="blend half of the samples from two, labels in full")
    add(
        "--mean-teacher",
        dest="export_averaged",
        action=BooleanOptionalAction,
        default=True,
        help="export the running mean of the weights instead of the last ones. Default: on",
    )
    add = parser.add_argument_group(
        "unlabelled footage: a bag, a video or a folder of images"
    ).add_argument
    add("--teacher", metavar="MODEL", type=Path, help="a detector that labels its whole frames")
    add(
        "--teacher-score",
        type=float,
        default=0.7,
        help="from which a box is a person. Default: 0.7",
    )
    add("--teacher-frames", type=positive, default=500, help="to label at most. Default: 500")
    add("--topic", help="the image topic of a bag that has several")
    add = parser.add_argument_group(
        "options of some networks; --init supplies its own"
    ).add_argument
    add("--sensors", help="colour, thermal, or both, fused early, halfway, late or by score")
    add("--backbone", help="of center-scale, crop-resnet, alfnet and lsfm")
    add("--refinements", type=count, help="steps of alfnet and cascade-mv2, 1 to 3. Default: 2")
    add("--suppression", action=BooleanOptionalAction, help="lsfm's extra head. Default: off")
    add("--riders", action=BooleanOptionalAction, help="crop-resnet or dinov2 tells riders")


def run(arguments: Namespace) -> int:
    if not arguments.net and not arguments.teacher:
        raise InputError("give --net, or --teacher to adapt both shipped stages")
    if not 0 < arguments.teacher_score < 1:
        raise InputError(f"--teacher-score must be between 0 and 1, not {arguments.teacher_score}")
    if arguments.rate is not None and not 0 < arguments.rate < 1:
        raise InputError(f"--rate must be between 0 and 1, not {arguments.rate}")
    if arguments.upright_teacher and not arguments.distil:
        raise InputError("--upright-teacher needs --distil")
    from blt_ros.inference.origins import summary
    from blt_ros.training.descent import origins_of
    from blt_ros.training.labelling import FootageLabeller
    from blt_ros.training.run import Job, adapt, train

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if arguments.teacher:
        given["labeller"] = FootageLabeller(
            arguments.teacher, arguments.teacher_score, arguments.teacher_frames, arguments.threads
        )
    job = Job(
        **{field.name: given[field.name] for field in fields(Job) if field.name in given},
        options={name: given[name] for name in _NETWORK_OPTIONS if name in given},
    )
    for model in [train(job)] if job.net else adapt(job):
        print(f"wrote {model}")
        print(f"terms: {summary(origins_of(model))}")
    return 0
