"""What the measurements so far have shown of each image."""

from dataclasses import dataclass

import torch
from torch import Tensor

from harness.tasks.designs.settings import READABLE


@dataclass(frozen=True)
class History:
    """Both parts are [..., height, width], and y = Hθ for the hidden image θ, whose values are from −1 to 1."""

    y: Tensor
    covered: Tensor
    """H, from 0 to 1."""

    @classmethod
    def empty(cls, like: Tensor) -> "History":
        return cls(torch.zeros_like(like), torch.zeros_like(like))

    def new_part(self, mask: Tensor) -> Tensor:
        return mask * (1 - self.covered)

    def after(self, mask: Tensor, image: Tensor) -> "History":
        new = self.new_part(mask)
        return History(self.y + new * image, self.covered + new)

    def read(self) -> "History":
        """Measurements have no noise, so a pixel is y / H. That counts in full from a cover of `READABLE` on."""
        scale = self.covered.clamp(min=READABLE)
        return History(self.y / scale, self.covered / scale)
