"""Which way a hand points, and its rotated rectangle.

The direction is classified among bins, since a regression would average a hand that may point
either way. Two more outputs are the log of the rectangle's length and width, over its box's size.
"""

import math

import torch
from torch import Tensor

from handnet.models.ops.boxes import batched_gather
from handnet.models.ops.losses import LossTerm, summed
from handnet.models.ops.matching import Matches
from handnet.rectangles import UNIT_SQUARE
from handnet.structures import Batch, box_areas

BINS = 24
OUTPUTS = BINS + 2
SHARPNESS = 20.0  # of the von Mises target, about 13° to either side
NEAR = 0.7  # the cosine within which bins refine the likeliest one


def orientation_loss(outputs: Tensor, batch: Batch, matches: Matches) -> LossTerm:
    """From (B, N, OUTPUTS). With no heading, a rectangle's wrist is at its cheapest edge."""
    label, boxes = (batched_gather(part, matches.hand) for part in (batch.rectangles, batch.boxes))
    angle, sides, edges = label.to(outputs.dtype).split([1, 2, 1], dim=-1)
    turns = torch.arange(4, device=outputs.device)
    gaps = (angle + turns * math.pi / 2)[..., None] - _bin_angles(outputs)
    wanted = (SHARPNESS * gaps.cos()).log_softmax(dim=-1)  # (B, N, 4, BINS)
    logits, log_sides = outputs[..., None, :].split([BINS, 2], dim=-1)
    divergence = (wanted.exp() * (wanted - logits.log_softmax(dim=-1))).sum(dim=-1)
    sides = (sides.clamp(min=1) / box_areas(boxes).clamp(min=1).sqrt()[..., None]).log()
    misfit = (torch.stack([sides, sides.flip(-1)] * 2, dim=-2) - log_sides).abs().sum(dim=-1)
    costs = (divergence + misfit).where(turns < edges.clamp(min=1), math.inf).amin(dim=-1)
    return summed(costs, matches.positive & (edges[..., 0] > 0))


def decode_rectangles(outputs: Tensor) -> Tensor:
    """(..., 4, 2) corners, wrist first and `relative_to` their boxes."""
    logits, log_sides = outputs.split([BINS, 2], dim=-1)
    angles = _bin_angles(outputs)
    directions = torch.stack([angles.sin(), -angles.cos()], dim=-1)
    is_near = directions[logits.argmax(dim=-1)] @ directions.T > NEAR
    along = (logits.softmax(dim=-1) * is_near) @ directions
    along = along / along.square().sum(dim=-1, keepdim=True).sqrt()
    across = torch.cat([-along[..., 1:], along[..., :1]], dim=-1)
    axes = torch.stack([along, across], dim=-2) * log_sides.clamp(-3, 3).exp()[..., None]
    along, across = axes.unbind(dim=-2)
    return torch.stack([a * along + b * across for a, b in UNIT_SQUARE], dim=-2)


def _bin_angles(like: Tensor) -> Tensor:
    return torch.arange(BINS, device=like.device, dtype=like.dtype) * (2 * math.pi / BINS)
