"""A pooled embedding for each family, into layers of 64, 32 and 16 units. Needs PyTorch."""

import threading
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from liftmart.arrays import Array
from liftmart.attributes.learners import Training, log_loss, logistic
from liftmart.attributes.models import Linear, Network, pooled

EMBEDDING_WIDTH = 16
HIDDEN = (64, 32, 16)
DROPOUT = 0.3
MAX_EPOCHS, PATIENCE = 40, 3
MAX_COLUMNS = 10_000

_one_at_a_time = threading.Lock()  # PyTorch's random numbers are shared between threads


class _Module(nn.Module):
    def __init__(self, family_sizes: list[int], n_values: int) -> None:
        super().__init__()
        self.bags: Any = nn.ModuleList(
            nn.EmbeddingBag(size, EMBEDDING_WIDTH, mode="sum", include_last_offset=True)
            for size in family_sizes
        )
        for weight in self.bags.parameters():
            nn.init.normal_(weight, std=0.02)
        self.hidden: Any = nn.ModuleList(
            nn.Sequential(nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU(), nn.Dropout(DROPOUT))
            for a, b in pairwise((EMBEDDING_WIDTH * len(family_sizes), *HIDDEN))
        )
        self.output = nn.Linear(HIDDEN[-1], n_values)

    def forward(self, parts: list[Any]) -> torch.Tensor:
        signal = torch.hstack(
            [
                bag(*map(torch.from_numpy, (part.indices, part.indptr, part.data)))
                for bag, part in zip(self.bags, parts, strict=True)
            ]
        )
        for layer in self.hidden:
            signal = layer(signal)
        return self.output(signal)

    def stored(self, named: dict[str, Array]) -> Network:
        def array(tensor: torch.Tensor) -> Array:
            return tensor.detach().numpy().copy()

        layers = []
        for linear, norm, *_ in self.hidden:
            scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
            bias = (linear.bias - norm.running_mean) * scale + norm.bias
            layers.append((array(linear.weight.T * scale), array(bias)))
        layers.append((array(self.output.weight.T), array(self.output.bias)))
        return Network(embeddings=[array(bag.weight) for bag in self.bags], layers=layers, **named)


def network(training: Training) -> Network | Linear:
    inner, validation = training.inner, training.validation
    columns = np.sort(inner.ranked_columns(training.limits, training.families)[:MAX_COLUMNS])
    if not len(columns):
        return logistic(training)
    parts, held = pooled(inner.x[:, columns], inner.family[columns]), validation.x[:, columns]
    y, n_batches = torch.from_numpy(inner.y), int(np.clip(len(inner.y) // 32, 1, 64))
    with _one_at_a_time, torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        torch.set_num_threads(1)
        module = _Module([part.shape[1] for part in parts], inner.n_values)
        optimiser = torch.optim.AdamW(module.parameters(), lr=3e-3, weight_decay=0.05)
        order, epochs = np.random.default_rng(0), []
        for epoch in range(MAX_EPOCHS):
            for rows in np.array_split(order.permutation(len(y)), n_batches):
                optimiser.zero_grad()
                nn.functional.cross_entropy(module([p[rows] for p in parts]), y[rows]).backward()
                optimiser.step()
            model = module.stored(training.named(columns))
            epochs.append((log_loss(model.logits(held), validation.y), epoch, model))
            epochs = [min(epochs)]
            if epoch - epochs[0][1] >= PATIENCE:
                break
    return epochs[0][2]
