"""Telling hands apart: left from right, whose they are, or by a user's own classes."""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from handnet.files import digest_json
from handnet.models.boxes import take
from handnet.models.losses import Term, full_precision, summed
from handnet.models.matching import Matches
from handnet.structures import UNLABELLED, Attributes, Batch


class AttributeHeads(nn.ModuleDict):
    """A head for each attribute, made by `create` for its number of values.

    A head's weights are named by a digest of its attribute and values, so those of a starting
    model load only into a head whose outputs mean the same.
    """

    def __init__(self, attributes: Attributes, create: Callable[[int], nn.Module]) -> None:
        super().__init__(
            {digest_json(item)[:16]: create(len(item[1])) for item in attributes.items()}
        )
        self.names = list(attributes)
        self.loss_names = [f"attribute_{name}" for name in attributes]

    def forward(self, *inputs: Any) -> dict[str, Tensor]:
        heads = zip(self.names, self.values(), strict=True)
        return {name: full_precision(head(*inputs)) for name, head in heads}

    def losses(self, logits: dict[str, Tensor], batch: Batch, matches: Matches) -> dict[str, Term]:
        """From (B, N, values) logits. Only a positive region whose hand has the label costs."""
        terms = {}
        for name, loss_name in zip(self.names, self.loss_names, strict=True):
            labels = take(batch.labels[name], matches.hand)
            each = F.cross_entropy(logits[name].mT, labels.clamp(min=0), reduction="none")
            terms[loss_name] = summed(each, matches.positive & (labels != UNLABELLED))
        return terms
