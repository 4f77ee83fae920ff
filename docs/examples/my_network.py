from torch import nn

from harness.tasks import diffusion


@diffusion.network
class dilated(nn.Module):
    """Convolutions whose reach triples with each layer."""

    def __init__(self, shape):
        super().__init__()
        self.padding = shape.letters + 1
        self.input = nn.Embedding(shape.letters + 2, shape.width)
        self.blocks = nn.ModuleList(
            nn.Conv1d(shape.width, shape.width, 5, padding="same", dilation=3**n) for n in range(shape.depth)
        )
        self.head = nn.Linear(shape.width, shape.letters)

    def forward(self, tokens):
        present = (tokens != self.padding)[:, None]
        hidden = self.input(tokens).transpose(1, 2)
        for block in self.blocks:
            hidden = hidden + block(hidden * present).relu()
        return self.head(hidden.transpose(1, 2))
