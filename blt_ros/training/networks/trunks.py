"""The backbones that `--backbone` names, and their pretrained weights."""

from __future__ import annotations

from collections.abc import Callable

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from blt_ros.training.layers import Conv, convs_of, fold_norm, normalised


class Trunk(nn.Module):
    widths: tuple[int, ...]  # of its features at strides 4, 8, 16 and perhaps 32

    def stem(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def shallow(self, x: Tensor) -> tuple[Tensor, ...]:
        """From the stem's output to the features at strides 4 and 8."""
        raise NotImplementedError

    def deep(self, x: Tensor) -> tuple[Tensor, ...]:
        """From the features at stride 8 to the coarser ones."""
        raise NotImplementedError

    def load_pretrained(self) -> None:
        """Take published weights, if there are any."""


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = Conv(inputs, width, 1)
        self.conv2 = Conv(width, width, 3, stride)
        self.conv3 = Conv(width, outputs, 1, relu=False)
        self.downsample = None
        if inputs != outputs:
            self.downsample = Conv(inputs, outputs, 1, stride, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.conv3(self.conv2(self.conv1(x))).add_(shortcut).relu_()


def _resnet_layer(inputs: int, width: int, stride: int, blocks: int) -> nn.Sequential:
    rest = (_Bottleneck(4 * width, width, 4 * width) for _ in range(blocks - 1))
    return nn.Sequential(_Bottleneck(inputs, width, 4 * width, stride), *rest)


class _BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = Conv(inputs, outputs, 3, stride)
        self.conv2 = Conv(outputs, outputs, relu=False)
        self.downsample = Conv(inputs, outputs, 1, stride, relu=False) if stride > 1 else None

    def forward(self, x: Tensor) -> Tensor:
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.conv2(self.conv1(x)).add_(shortcut).relu_()


class ResNet(Trunk):
    """ResNet-50 from DETR's COCO-trained weights, or ResNet-18 from timm's ImageNet weights."""

    def __init__(self, whole: bool = False, small: bool = False) -> None:
        super().__init__()
        self.conv1 = Conv(3, 64, 7, 2, reads_pixels=True).requires_grad_(small)
        if small:
            self._published = "timm/resnet18.a1_in1k", ""
            self.widths = 64, 128, 256
            self.layer1, self.layer2, self.layer3 = (
                nn.Sequential(_BasicBlock(inputs, width), _BasicBlock(width, width))
                for inputs, width in zip((64, 64, 128), self.widths, strict=True)
            )
        else:
            self._published = "facebook/detr-resnet-50", "model.backbone.conv_encoder.model."
            self.widths = (256, 512, 1024, 2048) if whole else (256, 512, 1024)
            self.layer1 = _resnet_layer(64, 64, 1, 3).requires_grad_(False)
            self.layer2 = _resnet_layer(256, 128, 2, 4)
            self.layer3 = _resnet_layer(512, 256, 2, 6)
        self.layer4 = _resnet_layer(1024, 512, 2, 3) if whole else None

    def stem(self, pixels: Tensor) -> Tensor:
        return functional.max_pool2d(self.conv1(pixels), 3, 2, 1)

    def shallow(self, x: Tensor) -> tuple[Tensor, ...]:
        x = self.layer1(x)
        return x, self.layer2(x)

    def deep(self, x: Tensor) -> tuple[Tensor, ...]:
        x = self.layer3(x)
        return (x,) if self.layer4 is None else (x, self.layer4(x))

    def load_pretrained(self) -> None:
        repository, prefix = self._published
        stored = published(repository)
        for name, conv in convs_of(self).items():
            if name.startswith(("conv1", "layer")):
                conv_key = name.replace("downsample", "downsample.0")
                norm_key = name.replace("downsample", "downsample.1").replace("conv", "bn")
                _load(conv, stored, prefix + conv_key, prefix + norm_key)


class _InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv_pw = Conv(inputs, 6 * inputs, 1, capped=True)
        self.conv_dw = Conv(6 * inputs, 6 * inputs, 3, stride, depthwise=True, capped=True)
        self.conv_pwl = Conv(6 * inputs, outputs, 1, relu=False)
        self._residual = inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv_pwl(self.conv_dw(self.conv_pw(x)))
        return y + x if self._residual else y


class MobileNetV2(Trunk):
    """From timm's ImageNet weights."""

    widths = 24, 32, 96, 320

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = Conv(3, 32, 3, 2, reads_pixels=True, capped=True).requires_grad_(False)
        first = Conv(32, 32, depthwise=True, capped=True), Conv(32, 16, 1, relu=False)
        stages = [nn.Sequential(*first)]
        inputs = 16
        plan = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
        for outputs, count, stride in plan:
            rest = (_InvertedResidual(outputs, outputs, 1) for _ in range(count - 1))
            stages.append(nn.Sequential(_InvertedResidual(inputs, outputs, stride), *rest))
            inputs = outputs
        self.blocks = nn.ModuleList(stages)
        self.blocks[:2].requires_grad_(False)

    def stem(self, pixels: Tensor) -> Tensor:
        return self.blocks[0](self.conv_stem(pixels))

    def shallow(self, x: Tensor) -> tuple[Tensor, ...]:
        x = self.blocks[1](x)
        return x, self.blocks[2](x)

    def deep(self, x: Tensor) -> tuple[Tensor, ...]:
        x = self.blocks[4](self.blocks[3](x))
        return x, self.blocks[6](self.blocks[5](x))

    def load_pretrained(self) -> None:
        stored = published("timm/mobilenetv2_100.ra_in1k")
        first = {
            "conv_stem": ("conv_stem", "bn1"),
            "blocks.0.0": ("blocks.0.0.conv_dw", "blocks.0.0.bn1"),
            "blocks.0.1": ("blocks.0.0.conv_pw", "blocks.0.0.bn2"),
        }
        norms = {"conv_pw": "bn1", "conv_dw": "bn2", "conv_pwl": "bn3"}
        for name, conv in convs_of(self).items():
            block, _, part = name.rpartition(".")
            _load(conv, stored, *first.get(name) or (name, f"{block}.{norms[part]}"))


class Mlp(nn.Module):
    """Mixes along the second axis."""

    def __init__(self, width: int, widening: int = 2) -> None:
        super().__init__()
        self.widen = Conv(width, widening * width, 1, relu=False, norm=False)
        self.narrow = Conv(widening * width, width, 1, relu=False, norm=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.narrow(functional.gelu(self.widen(x)))


class _ConvMlpBlock(nn.Module):
    def __init__(self, width: int, skip_rate: float) -> None:
        super().__init__()
        self.before, self.after = Mlp(width), Mlp(width)
        self.connect = Conv(width, width, relu=False, norm=False, depthwise=True)
        self._skip_rate = skip_rate

    def forward(self, x: Tensor) -> Tensor:
        x = self.connect(normalised(x + self._sometimes(self.before(normalised(x)))))
        return x + self._sometimes(self.after(normalised(x)))

    def _sometimes(self, x: Tensor) -> Tensor:
        """Stochastic depth."""
        if not self.training:
            return x
        return x * functional.dropout(torch.ones_like(x[:, :1, :1, :1]), self._skip_rate)


class ConvMlpPin(Trunk):
    """LSFM's own backbone. No weights are published for it."""

    widths = 64, 128, 256, 512

    def __init__(self) -> None:
        super().__init__()
        self.tokenise = nn.Sequential(
            Conv(3, 32, 3, 2, reads_pixels=True), Conv(32, 32), Conv(32, 64), nn.MaxPool2d(3, 2, 1)
        )
        self.bottlenecks = nn.Sequential(*(_Bottleneck(64, 128, 64) for _ in range(3)))
        self.halve = nn.ModuleList(
            Conv(width, 2 * width, 3, 2, relu=False) for width in self.widths[:3]
        )
        skip_rates = iter(torch.linspace(0, 0.1, 16).tolist())
        self.stages = nn.ModuleList(
            nn.Sequential(*(_ConvMlpBlock(width, next(skip_rates)) for _ in range(depth)))
            for width, depth in zip(self.widths[1:], (4, 8, 4), strict=True)
        )

    def stem(self, pixels: Tensor) -> Tensor:
        return self.tokenise(pixels)

    def shallow(self, x: Tensor) -> tuple[Tensor, ...]:
        x = self.bottlenecks(x)
        return x, self.halve[0](x)

    def deep(self, x: Tensor) -> tuple[Tensor, ...]:
        x = self.halve[1](self.stages[0](x))
        return x, self.stages[2](self.halve[2](self.stages[1](x)))


def published(repository: str) -> dict[str, Tensor]:
    return load_file(hf_hub_download(repository, "model.safetensors"))


def _load(conv: Conv, stored: dict[str, Tensor], conv_key: str, norm_key: str) -> None:
    parts = "weight", "bias", "running_mean", "running_var"
    norm = {part: stored[f"{norm_key}.{part}"] for part in parts}
    weight, bias = stored[f"{conv_key}.weight"], torch.zeros(len(conv.bias))
    if conv.reads_pixels:
        weight, bias = for_bgr_pixels(weight)
    conv.load_folded(*fold_norm(weight, bias, norm))


def for_bgr_pixels(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Fold ImageNet's normalisation of RGB into a first convolution."""
    mean = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
    weight = weight / torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
    return weight.flip(1) / 255, -(weight * mean).sum((1, 2, 3))


TRUNKS: dict[str, Callable[[], Trunk]] = {
    "resnet-50": lambda: ResNet(whole=True),
    "resnet-50-short": ResNet,
    "mobilenet-v2": MobileNetV2,
    "convmlp-pin": ConvMlpPin,
}
