"""The default first stage."""

from __future__ import annotations

from typing import ClassVar

from torch import Tensor, nn
from torch.nn import functional

from blt_ros.training.layers import Conv, doubled
from blt_ros.training.networks.base import Features, Network, Options, centre_and_scale_head
from blt_ros.training.views import Framing


class CenterScale(Network):
    """A shallow branch on the frame, and a deep one on the frame at half size."""

    name = "center-scale"
    choices: ClassVar = {"backbone": ("slim", "deep")}
    size_multiple = 32
    tuning_rate = 4e-4
    tunes_with_muon = True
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
        pose_weight=3,  # so small a network is unsure of them, and whom it misses is lost
    )

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.shallow = nn.Sequential(
            Conv(3, 16, 4, 4, reads_pixels=True), Conv(16, 32, 3, 2), Conv(32, 32)
        )
        self.deep_stem = Conv(3, 32, 4, 4, reads_pixels=True)
        self.deep16 = nn.Sequential(Conv(32, 64, 3, 2), Conv(64, 64), Conv(64, 64))
        width, layers = (128, 3) if options["backbone"] == "deep" else (96, 2)
        self.deep32 = nn.Sequential(
            Conv(64, width, 3, 2), *(Conv(width, width) for _ in range(layers)), Conv(width, 64, 1)
        )
        self.fuse16 = Conv(64, 32)
        self.fuse8 = Conv(32, 32)
        self.head = centre_and_scale_head(32)

    def views(self, image: Tensor) -> dict[str, Tensor]:
        # The mean of four pixels, which avg_pool2d takes four times as long to give.
        half = functional.interpolate(image.float(), scale_factor=0.5, mode="bilinear")
        return {"image": image, "half": half.round().to(image.dtype)}

    def early(self, images: Features) -> Features:
        return self.shallow[0](images[0]), self.deep_stem(images[1])

    def halfway(self, features: Features) -> Features:
        fine = self.shallow[2](self.shallow[1](features[0]))
        return fine, self.deep16(features[1] + fine)

    def late(self, features: Features) -> Features:
        fine, middle = features
        middle = self.fuse16(middle + doubled(self.deep32(middle)))
        return (self.fuse8(fine + doubled(middle)),)

    def predict(self, features: Features) -> Features:
        return (self.head(features[0]),)
