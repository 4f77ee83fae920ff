"""The designs task as a careful user would write it from the method's description, on plain torch."""

import itertools

import numpy as np
import torch
from skimage.metrics import structural_similarity
from torch import nn
from torch.nn import functional as F

STEPS, SAMPLES, SIGMA = 6, 16, 0.1


def square(centres):
    axis = torch.arange(28.0)
    across, down = (axis - centres[..., 0, None, None]).abs(), (axis[:, None] - centres[..., 1, None, None]).abs()
    return torch.sigmoid((3 - torch.maximum(across, down)) / 0.1)


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        inner = 16 * round(width / 6)
        self.norms = nn.ModuleList(nn.RMSNorm(size) for size in (width, width, 16, 16))
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 2 * inner), nn.Linear(inner, width)

    def forward(self, x, angles):
        def turned(heads):
            first, second = heads.chunk(2, -1)
            return heads * angles.cos() + torch.cat([-second, first], -1) * angles.sin()

        q, k, v = self.qkv(self.norms[0](x)).unflatten(2, (3, -1, 16)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(turned(self.norms[2](q)), turned(self.norms[3](k)), v)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        gate, up = self.up(self.norms[1](x)).chunk(2, -1)
        return x + self.down(F.silu(gate) * up)


class Network(nn.Module):
    def __init__(self, width, depth):
        super().__init__()
        self.patches, self.position = nn.Conv2d(3, width, 4, 4), nn.Parameter(0.1 * torch.randn(49, width))
        self.time = nn.Sequential(nn.Linear(1, width), nn.SiLU(), nn.Linear(width, width))
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.out = nn.Sequential(nn.RMSNorm(width), nn.Linear(width, 16))
        places = torch.cartesian_prod(torch.arange(7.0), torch.arange(7.0))
        self.angles = (places[:, :, None] * 1.6 / 2 ** torch.arange(4)).flatten(1).repeat(1, 2)

    def forward(self, z, t, y, covered):
        x = self.patches(torch.stack(torch.broadcast_tensors(z, y, covered), 1)).flatten(2).mT.contiguous()
        x = x + self.position + self.time(t[:, None, None])
        for block in self.blocks:
            x = block(x, self.angles)
        return F.pixel_shuffle(self.out(x).mT.unflatten(2, (7, 7)), 4)[:, 0]


def train(network, images, steps, batch=32):
    images = torch.from_numpy(images) / 127.5 - 1
    adamw = torch.optim.AdamW(network.parameters(), 3e-3, (0.9, 0.95), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adamw, 3e-3, steps, pct_start=0.05, cycle_momentum=False)
    for _ in range(steps):
        x, taken = images[torch.randint(len(images), [batch])], torch.randint(1, 7, [batch]) * (torch.rand(batch) > 0.1)
        masks = square(3.5 + 21 * torch.rand(batch, 6, 2)) * (torch.arange(6) < taken[:, None])[..., None, None]
        covered, t = flushed(1 - (1 - masks).prod(1)), torch.sigmoid(0.8 + torch.randn(batch, 1, 1))
        estimate = network((1 - t) * x + t * torch.randn_like(x), t.flatten(), covered * x, covered)
        adamw.zero_grad()
        ((estimate - x) / t.clamp(min=0.05)).square().mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adamw.step()
        schedule.step()


def flushed(mask):
    """Denormal numbers would slow this side several times over."""
    return mask * (mask > 1e-6)


@torch.no_grad()
def sample(network, y, covered, count=SAMPLES):
    z = torch.randn(count, 28, 28)
    for step in range(STEPS):
        t = 1 - step / STEPS
        z = z - (z - network(z, torch.full([count], t), y, covered).clamp(-1, 1)) / t / STEPS
    return z


def ssim(samples, truth):
    options = {"data_range": 1, "gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return np.mean([structural_similarity((x.numpy() + 1) / 2, (truth.numpy() + 1) / 2, **options) for x in samples])


def trial(network, image, exhaustive):
    """Six measurements, each scored. The exhaustive choice draws its particles, and scores every place at once."""
    truth, y, covered, scores = torch.from_numpy(image) / 127.5 - 1, torch.zeros(28, 28), torch.zeros(28, 28), []
    masks = flushed(square(torch.tensor(list(itertools.product(range(4, 25), repeat=2)))))
    for _ in range(6):
        if exhaustive:
            particles = sample(network, y, covered)
            seen = ((masks * (1 - covered))[:, None] * (particles - particles.mean(0))).flatten(2)
            mask = masks[torch.logdet(torch.eye(SAMPLES) + seen @ seen.mT / (SIGMA**2 * (SAMPLES - 1))).argmax()]
        else:
            mask = flushed(square(3.5 + 21 * torch.rand(2)))
        new = mask * (1 - covered)
        y, covered = y + new * truth, covered + new
        samples = sample(network, y, covered)
        scores.append((ssim(samples, truth), ssim(samples.mean(0, keepdim=True), truth)))
    return scores
