"""The ResNet-18 of NNTrainer's benchmark, for 3×32×32 images."""

import torch
from torch import nn


class Block(nn.Module):
    """conv, BN, ReLU, conv, add, BN, ReLU. The second BN comes after the sum, and has no scale or shift."""

    def __init__(self, inputs: int, filters: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, filters, 3, stride, padding=1)
        self.norm1 = nn.BatchNorm2d(filters)
        self.conv2 = nn.Conv2d(filters, filters, 3, padding=1)
        self.skip = nn.Identity() if stride == 1 else nn.Conv2d(inputs, filters, 1, stride)
        self.norm2 = nn.BatchNorm2d(filters, affine=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.conv2(torch.relu(self.norm1(self.conv1(x))))
        return torch.relu(self.norm2(y + self.skip(x)))


def resnet18(classes: int = 100, channels: int = 3) -> nn.Sequential:
    """Build the reference model. With 100 classes it has 11,219,300 trainable parameters."""
    return nn.Sequential(
        nn.Conv2d(channels, 64, 3, padding=1),  # (batch, 64, 32, 32)
        nn.BatchNorm2d(64),
        nn.ReLU(),
        Block(64, 64, stride=1),
        Block(64, 64, stride=1),
        Block(64, 128, stride=2),  # (batch, 128, 16, 16)
        Block(128, 128, stride=1),
        Block(128, 256, stride=2),  # (batch, 256, 8, 8)
        Block(256, 256, stride=1),
        Block(256, 512, stride=2),  # (batch, 512, 4, 4)
        Block(512, 512, stride=1),
        nn.AvgPool2d(4),
        nn.Flatten(),  # (batch, 512)
        nn.Linear(512, classes),
    )
