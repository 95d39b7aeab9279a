"""Features of any observation, and values on top of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from hrl_lightning.envs.spaces import Part
from hrl_lightning.errors import ConfigError
from hrl_lightning.networks.precision import convolution_dtype
from hrl_lightning.options import PositiveCount

NATURE_CONVOLUTIONS = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]


@dataclass(frozen=True, kw_only=True)
class NetworkOptions:
    """A trunk's layers. For images the default is the Nature network (Mnih et al. 2015).

    Args:
        convolutions: The [channels, kernel, stride] of each layer that an image passes through first; by default
            as many of the Nature network's as fit.
        hidden: The widths of the dense layers; by default [512] with an image and [64, 64] without.
        activation: Follows every layer.
    """

    convolutions: list[tuple[PositiveCount, PositiveCount, PositiveCount]] | None = None
    hidden: list[PositiveCount] | None = None
    activation: Literal["relu", "tanh"] = "relu"


class Trunk(nn.Module):
    """Convolves each image in a row, joins the results to its other parts, and applies the dense layers."""

    def __init__(self, parts: Sequence[Part], options: NetworkOptions) -> None:
        super().__init__()
        self.parts, self.activation = parts, {"relu": torch.relu_, "tanh": torch.tanh_}[options.activation]
        self.convolutions, self.dense, self.size = nn.ModuleList(), nn.ModuleList(), 0
        for part in parts:
            layers, size = _convolutions(part, options)
            self.convolutions.append(layers)
            self.size += size
        self.has_images = any(part.image for part in parts)
        self._is_plain = not self.has_images and all(part.peak == 1 for part in parts)
        usual = [512] if self.has_images else [64, 64]
        for width in usual if options.hidden is None else options.hidden:
            self.dense.append(nn.Linear(self.size, width))
            self.size = width

    def forward(self, rows: Tensor) -> Tensor:
        if self.has_images and (dtype := convolution_dtype(rows)) != torch.float32:
            with torch.autocast(rows.device.type, dtype):
                return self._features(rows, dtype).float()
        return self._features(rows, torch.float32)

    def _features(self, rows: Tensor, dtype: torch.dtype) -> Tensor:
        x = rows
        if not self._is_plain:
            features = [self._see(rows, *pair, dtype) for pair in zip(self.parts, self.convolutions, strict=True)]
            x = torch.cat(features, 1) if len(features) > 1 else features[0]
        for layer in self.dense:
            x = self.activation(layer(x))
        return x

    def _see(self, rows: Tensor, part: Part, layers: nn.Module, dtype: torch.dtype) -> Tensor:
        x = rows[:, part.columns]
        if not part.image:
            return x if part.peak == 1 else x / part.peak
        # Channels last in memory, in which convolutions are fastest.
        x = torch.cat(x.unflatten(1, part.image).unbind(1), 3).to(dtype).mul_(1 / part.peak).permute(0, 3, 1, 2)
        for layer in layers.children():
            x = self.activation(layer(x))
        return x.permute(0, 2, 3, 1).flatten(1)


def _convolutions(part: Part, options: NetworkOptions) -> tuple[nn.ModuleList, int]:
    """A part's layers, and how many features come out of them."""
    layers = nn.ModuleList()
    if not part.image:
        return layers, part.columns.stop - part.columns.start
    frames, height, width, colours = part.image
    channels = frames * colours
    for outputs, kernel, stride in NATURE_CONVOLUTIONS if options.convolutions is None else options.convolutions:
        if kernel > min(height, width):
            if options.convolutions is None:
                break
            raise ConfigError(
                f"model.network.convolutions: a kernel of {kernel} does not fit the {height} × {width} that is left "
                "of the image. Use smaller kernels or strides."
            )
        layers.append(nn.Conv2d(channels, outputs, kernel, stride))
        channels, height, width = outputs, (height - kernel) // stride + 1, (width - kernel) // stride + 1
    return layers, channels * height * width


class Critic(nn.Module):
    """`count` values for each row. Dueling (Wang et al. 2016), they are one value plus advantages of mean zero."""

    def __init__(self, parts: Sequence[Part], options: NetworkOptions, count: int, dueling: bool = False) -> None:
        super().__init__()
        self.trunk, self.dueling = Trunk(parts, options), dueling
        self.head = nn.Linear(self.trunk.size, count + dueling)

    def forward(self, rows: Tensor) -> Tensor:
        return self.values(self.trunk(rows))

    def values(self, features: Tensor) -> Tensor:
        out = self.head(features)
        return out[:, :1] + out[:, 1:] - out[:, 1:].mean(1, keepdim=True) if self.dueling else out
