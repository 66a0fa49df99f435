"""The networks that `blt train --net` names. All take BGR pixels in 0..255."""

from __future__ import annotations

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from blt_ros.pipeline.boxes import PEDESTRIAN_ASPECT
from blt_ros.training.layers import Conv, doubled, fold_norm
from blt_ros.training.samples import Framing


class Network(nn.Module):
    framing: ClassVar[Framing]
    size_multiple: ClassVar[int]

    def inputs(self, pixels: Tensor) -> dict[str, Tensor]:
        """The arguments of `forward`, under their names in the exported file."""
        return {"image": pixels}

    def load_pretrained(self) -> None:
        """Take the weights that a first training starts from, if it has any."""


def _centre_and_scale_head(channels: int) -> Conv:
    head = Conv(channels, 5, 1, relu=False, norm=False)
    with torch.no_grad():
        head.weight.mul_(0.3)
        head.bias.copy_(torch.tensor([-4.0, 0, 0, math.log(PEDESTRIAN_ASPECT), 0]))
    return head


class CenterScale(Network):
    """The first stage: a shallow branch on the frame, and a deep one on the frame at half size."""

    size_multiple = 32
    framing = Framing(
        canvas_wh=(384, 320),
        canvases=8,
        subject_heights=(28, 220),
        learned_heights=(18, 288),
        tile_widths=(1.0, 3.0),
        tile_heights=(1.15, 2.2),
        min_tile=112,
        off_centre=1.1,
        person_share=0.5,
        mined_share=0.6,
    )

    def __init__(self) -> None:
        super().__init__()
        self.shallow = nn.Sequential(
            Conv(3, 16, 4, 4, reads_pixels=True), Conv(16, 32, 3, 2), Conv(32, 32)
        )
        self.deep_stem = Conv(3, 32, 4, 4, reads_pixels=True)
        self.deep16 = nn.Sequential(Conv(32, 64, 3, 2), Conv(64, 64), Conv(64, 64))
        self.deep32 = nn.Sequential(Conv(64, 96, 3, 2), Conv(96, 96), Conv(96, 96), Conv(96, 64, 1))
        self.fuse16 = Conv(64, 32)
        self.fuse8 = Conv(32, 32)
        self.head = _centre_and_scale_head(32)

    def inputs(self, pixels: Tensor) -> dict[str, Tensor]:
        half = functional.avg_pool2d(pixels.float(), 2).round().to(pixels.dtype)
        return {"image": pixels, "half": half}

    def forward(self, pixels: Tensor, half: Tensor) -> Tensor:
        fine = self.shallow(pixels)
        middle = self.deep16(self.deep_stem(half) + fine)
        middle = self.fuse16(middle + doubled(self.deep32(middle)))
        return self.head(self.fuse8(fine + doubled(middle)))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = Conv(inputs, width, 1)
        self.conv2 = Conv(width, width, 3, stride)
        self.conv3 = Conv(width, 4 * width, 1, relu=False)
        self.downsample = None
        if inputs != 4 * width:
            self.downsample = Conv(inputs, 4 * width, 1, stride, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.conv3(self.conv2(self.conv1(x))).add_(shortcut).relu_()


def _resnet_layer(inputs: int, width: int, stride: int, blocks: int) -> nn.Sequential:
    rest = (_Bottleneck(4 * width, width, 1) for _ in range(blocks - 1))
    return nn.Sequential(_Bottleneck(inputs, width, stride), *rest)


class CropResNet(Network):
    """The second stage: the early part of DETR's COCO-trained ResNet-50, under a small head."""

    size_multiple = 16
    framing = Framing(
        canvas_wh=(384, 304),
        canvases=2,
        subject_heights=(48, 92),
        learned_heights=(26, 176),
        tile_widths=(0.6, 1.15),
        tile_heights=(1.1, 1.55),
        min_tile=40,
        off_centre=0.9,
        person_share=0.45,
        mined_share=0.92,
    )

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = Conv(3, 64, 7, 2, reads_pixels=True)
        self.layer1 = _resnet_layer(64, 64, 1, 3)
        self.layer2 = _resnet_layer(256, 128, 2, 4)
        self.layer3 = _resnet_layer(512, 256, 2, 6)
        self.top = nn.Sequential(Conv(1024, 128, 1), Conv(128, 128), Conv(128, 96))
        self.lateral = Conv(512, 96, 1)
        self.fuse = Conv(96, 96)
        self.head = _centre_and_scale_head(96)
        self.conv1.requires_grad_(False)
        self.layer1.requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        fine = self.layer2(self.layer1(functional.max_pool2d(self.conv1(pixels), 3, 2, 1)))
        return self.head(self.fuse(self.lateral(fine) + doubled(self.top(self.layer3(fine)))))

    def load_pretrained(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        prefix = "model.backbone.conv_encoder.model."
        stored = load_file(hf_hub_download("facebook/detr-resnet-50", "model.safetensors"))
        for name, conv in self.named_modules():
            if isinstance(conv, Conv) and name.startswith(("conv1", "layer")):
                conv_key = name.replace("downsample", "downsample.0")
                norm_key = name.replace("downsample", "downsample.1").replace("conv", "bn")
                norm = {
                    part: stored[f"{prefix}{norm_key}.{part}"]
                    for part in ("weight", "bias", "running_mean", "running_var")
                }
                weight, bias = stored[f"{prefix}{conv_key}.weight"], torch.zeros(len(conv.bias))
                if conv.reads_pixels:
                    weight, bias = _for_bgr_pixels(weight)
                conv.load_folded(*fold_norm(weight, bias, norm))


def _for_bgr_pixels(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Fold ImageNet's normalisation of RGB into a first convolution."""
    mean = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
    weight = weight / torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
    return weight.flip(1) / 255, -(weight * mean).sum((1, 2, 3))


NETWORKS: dict[str, type[Network]] = {"center-scale": CenterScale, "crop-resnet": CropResNet}
