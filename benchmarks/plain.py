"""What a researcher would write without the harness: the same network, budget and metrics in plain torch."""

import copy
import itertools
import math

import torch
from torch import nn
from torch.nn.functional import cross_entropy, one_hot


class Network(nn.Module):
    """The default denoiser's shape, written with Conv1d."""

    def __init__(self, letters, length, width=32, depth=2):
        super().__init__()
        self.letters = letters
        self.input = nn.Conv1d(letters, width, 9, padding="same")
        self.position = nn.Parameter(0.02 * torch.randn(width, length))
        taps = 2 * min(length, 32) - 1
        self.mixes = nn.ModuleList(
            nn.Conv1d(width, width, taps, padding="same", groups=width, bias=False) for _ in range(depth)
        )
        self.mlps = nn.ModuleList(
            nn.Sequential(nn.Conv1d(width, 2 * width, 1), nn.ReLU(), nn.Conv1d(2 * width, width, 1, bias=False))
            for _ in range(depth)
        )
        self.head = nn.Conv1d(width, letters, 1, bias=False)

    def forward(self, tokens):
        hidden = self.input(one_hot(tokens, self.letters + 1)[..., :-1].transpose(1, 2).float()) + self.position
        hidden = self.blocks(hidden)
        return self.head(hidden * (hidden.square().mean(1, keepdim=True) + 1e-5).rsqrt()).transpose(1, 2)

    def blocks(self, hidden):
        for mix, mlp in zip(self.mixes, self.mlps, strict=True):
            hidden = hidden + mix(hidden.relu())
            hidden = hidden + mlp(hidden)
        return hidden


class Transformer(Network):
    """The same input layer and head, around torch's own encoder."""

    def __init__(self, letters, length, width=32, depth=2):
        super().__init__(letters, length, width, 0)
        layer = nn.TransformerEncoderLayer(width, width // 16, 2 * width, 0.0, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, depth, enable_nested_tensor=False)

    def blocks(self, hidden):
        return self.encoder(hidden.transpose(1, 2)).transpose(1, 2)


def loss(network, clean, strength=0):
    """Nats a sequence, with stratified mask counts and the planner's weights."""
    rows, length = clean.shape
    counts = ((torch.randperm(rows) + torch.rand(rows)) / rows * length).long().clamp(max=length - 1)[:, None] + 1
    masked = torch.rand(rows, length).argsort(1) < counts
    logits = network(clean.masked_fill(masked, network.letters))
    weights = masked * length / counts
    if strength:
        rho = logits.detach().softmax(-1).amax(-1).masked_fill(~masked, -math.inf).softmax(1)
        weights = weights * (1 + strength * (counts * rho - 1)).clamp(min=0)
    return (weights * cross_entropy(logits.transpose(1, 2), clean, reduction="none")).sum(1).mean()


@torch.no_grad()
def bound(network, clean, masks):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        passes = math.ceil(masks / len(clean))
        return sum(loss(network, clean).item() for _ in range(passes)) / passes


def train(network, sequences, validation, *, steps=600, strength=0, lr=0.06, validations=12, masks=2_048):
    """AdamW with warm-up and cosine decay. Returns the network as it was at its best validation."""
    optimizer = torch.optim.AdamW(network.parameters(), lr)
    pace = torch.optim.lr_scheduler.OneCycleLR(optimizer, lr, steps, pct_start=0.05, cycle_momentum=False)
    lowest, best = math.inf, None
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        (loss(network, sequences[torch.randint(len(sequences), (96,))], strength) / sequences.shape[1]).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        pace.step()
        if step % (steps // validations) == 0 and (found := bound(network, validation, masks)) < lowest:
            lowest, best = found, copy.deepcopy(network)
    return best.eval()


def scores(probs, kind):
    if kind == "random":
        return torch.rand(probs.shape[:2])
    return probs.max(-1).values if kind == "confidence" else (probs * probs.clamp(min=1e-20).log()).sum(-1)


def top(values, eligible, count):
    chosen = values.masked_fill(~eligible, -math.inf).topk(count).indices
    return torch.zeros_like(eligible).scatter_(1, chosen, True) & eligible


def masks_left(length, steps, schedule):
    times = [1 - step / steps for step in range(steps + 1)]
    return [round(length * (math.sin(math.pi * t / 2) if schedule == "cosine" else t)) for t in times]


@torch.no_grad()
def sample(network, rows, length, steps, score, remask=0, schedule="linear"):
    """The planner lecture's loop: each step is one forward pass, a draw at every position and a top-k."""
    tokens, left = torch.full((rows, length), network.letters), masks_left(length, steps, schedule)
    for before, after in itertools.pairwise(left):
        probs, masked = network(tokens).softmax(-1), tokens == network.letters
        candidates, ranks = torch.distributions.Categorical(probs).sample(), scores(probs, score)
        back = min(remask, length - before, after)
        tokens = torch.where(top(ranks, masked, before - after + back), candidates, tokens)
        if back:
            tokens = tokens.masked_fill(top(-ranks, ~masked, back), network.letters)
    return tokens


@torch.no_grad()
def path_log_probs(network, clean, steps, score, schedule="linear"):
    """One full forward pass a step, with the true letters filled in."""
    tokens, total = torch.full_like(clean, network.letters), torch.zeros(len(clean))
    left = masks_left(clean.shape[1], steps, schedule)
    for before, after in itertools.pairwise(left):
        log_probs = network(tokens).log_softmax(-1)
        revealed = top(scores(log_probs.exp(), score), tokens == network.letters, before - after)
        total += (log_probs.gather(2, clean[..., None])[..., 0] * revealed).sum(1)
        tokens = torch.where(revealed, clean, tokens)
    return total
