import torch

from harness.tasks.designs import placement, probe
from harness.tasks.designs.probes import Probe


@probe
def scan_line(shape, size):
    """A band of `size` rows across the image. Its design is one number, the middle row."""
    height, width = shape

    def mask(designs):
        distance = (torch.arange(height).to(designs) - designs).abs()
        return torch.sigmoid((size / 2 - distance) / 0.1)[:, :, None].expand(-1, -1, width)

    return Probe(mask, low=[0], high=[height - 1], fixed=[[row] for row in range(size // 2, height, size + 1)])


@placement
def least_sure_row(belief):
    return [belief.particles().var(0).sum(1).argmax().item()]
