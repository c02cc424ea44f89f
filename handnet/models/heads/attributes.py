"""The heads that describe a hand: left or right, whose it is, its class, which way it points."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handnet.models.heads import orientation
from handnet.models.model_config import ModelConfig
from handnet.models.ops.boxes import batched_gather
from handnet.models.ops.losses import LossTerm, full_precision, summed
from handnet.models.ops.matching import Matches
from handnet.structures import UNLABELLED, Attributes, Batch
from handnet.utils.files import digest_json

ORIENTATION = "_orientation"  # no attribute has such a name


class AttributeHeads(nn.ModuleDict):
    """A head for each attribute, made by `create` for its number of values, and for orientation.

    A head's weights are named by a digest of its attribute and values, so they load only into a
    head whose outputs mean the same. `inherit` takes what it can from one that differs.
    """

    def __init__(self, config: ModelConfig, create: Callable[[int], nn.Module]) -> None:
        attributes = config.attributes
        super().__init__({_key(*item): create(len(item[1])) for item in attributes.items()})
        self.attributes, self.names = attributes, list(attributes)
        if config.orientation:
            self[ORIENTATION] = create(orientation.OUTPUTS)
            self.names.append(ORIENTATION)
        with torch.device("meta"):
            one, two = (create(count).state_dict() for count in (1, 2))
        self._per_value = {name for name in one if one[name].shape != two[name].shape}
        self.loss_names = [f"attribute_{name}" for name in attributes]

    def forward(self, *inputs: Any) -> dict[str, Tensor]:
        heads = zip(self.names, self.values(), strict=True)
        return {name: full_precision(head(*inputs)) for name, head in heads}

    @torch.no_grad()
    def inherit(self, weights: dict[str, Tensor], attributes: Attributes) -> None:
        """From an earlier model's heads: the hidden layers, and the rows of values that stay."""
        for name in self.attributes.keys() & attributes.keys():
            values, earlier = self.attributes[name], attributes[name]
            rows = kept_values(values, earlier)
            for part, own in self[_key(name, values)].state_dict().items():
                old = weights[f"{_key(name, earlier)}.{part}"]
                if part not in self._per_value:
                    own.copy_(old)
                    continue
                for row, old_row in rows.items():
                    own.chunk(len(values))[row].copy_(old.chunk(len(earlier))[old_row])

    def losses(
        self, logits: dict[str, Tensor], batch: Batch, matches: Matches
    ) -> dict[str, LossTerm]:
        """From (B, N, values) logits. Only a positive RoI whose hand has the label costs."""
        terms = {}
        if ORIENTATION in self:
            terms["orientation"] = orientation.orientation_loss(logits[ORIENTATION], batch, matches)
        for name, loss_name in zip(self.attributes, self.loss_names, strict=True):
            labels = batched_gather(batch.labels[name], matches.hand)
            each = F.cross_entropy(logits[name].mT, labels.clamp(min=0), reduction="none")
            terms[loss_name] = summed(each, matches.positive & (labels != UNLABELLED))
        return terms

    def decode(self, logits: dict[str, Tensor]) -> tuple[dict[str, Tensor], Tensor | None]:
        """The `attributes` and `rectangles` of `Predictions`."""
        chances = {name: logits[name].softmax(-1) for name in self.attributes}
        if ORIENTATION not in self:
            return chances, None
        return chances, orientation.decode_rectangles(logits[ORIENTATION])


def kept_values(values: tuple[str, ...], earlier: tuple[str, ...]) -> dict[int, int]:
    """The earlier place of each value that had one, in any letter case."""
    places = {value.casefold(): place for place, value in enumerate(earlier)}
    return {n: places[v.casefold()] for n, v in enumerate(values) if v.casefold() in places}


def _key(attribute: str, values: tuple[str, ...]) -> str:
    return digest_json((attribute, values))[:16]
