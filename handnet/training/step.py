"""One training step: first the discriminator alone, then everything else."""

import math

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from handnet.config.settings import Recipe
from handnet.models.hand_model import HandModel
from handnet.models.ops.losses import LossTerm
from handnet.models.recon_rcnn.discriminator import adversarial_loss, discriminator_loss
from handnet.models.recon_rcnn.vae import Patches
from handnet.structures import Batch
from handnet.training import distributed
from handnet.training.loss_log import GRADIENT, LossLog
from handnet.training.optimizers import detector_optimizers, discriminator_optimizer
from handnet.training.retention import Retention


class Step:
    """Every worker runs every branch, also with no hand in its crops, or DDP would hang."""

    def __init__(
        self,
        model: HandModel,
        recipe: Recipe,
        mixed_precision: bool = False,
        retention: Retention | None = None,
    ) -> None:
        self.model = model
        self.recipe = recipe
        self.retention = retention
        self.weights = model.detector.loss_weights(recipe.loss)
        self.weights |= {"retention": retention.weight} if retention else {}
        self.losses = LossLog(self.weights)
        device = next(model.parameters()).device
        self.autocast = torch.autocast(device.type, torch.bfloat16, enabled=mixed_precision)
        self.detector = distributed.replicate(model.detector)
        self.learning = [w for w in model.detector.parameters() if w.requires_grad]
        self.optimizers = detector_optimizers(model.detector, recipe.optimizer, mixed_precision)
        if model.discriminator is not None:
            self.discriminator = distributed.replicate(model.discriminator)
            self.optimizers["discriminator"] = discriminator_optimizer(
                model.discriminator, recipe.optimizer
            )

    def __call__(self, passes: list[Batch]) -> None:
        """Learn from this worker's crops. Read `losses` before trusting the new weights."""
        for optimizer in self.optimizers.values():
            optimizer.zero_grad()
        for batch in passes:
            self._accumulate(batch, is_last=batch is passes[-1])
        length = clip_grad_norm_(self.learning, self.recipe.optimizer.clip_norm or math.inf)
        self.losses.note({GRADIENT: length}, [name for batch in passes for name in batch.names])
        for name, optimizer in self.optimizers.items():
            if name != "discriminator":
                optimizer.step()

    def _accumulate(self, batch: Batch, is_last: bool) -> None:
        with distributed.averaging_gradients(self.detector, is_last):
            with self.autocast:
                terms, patches, responses = self.detector(batch, self.recipe)
                if self.retention:
                    terms["retention"] = self.retention(batch, responses)
            shares = self._normalise(terms, batch)
            if self.model.discriminator is not None:
                self._train_discriminator(patches, batch, is_last)
                with self.autocast:
                    term = adversarial_loss(self.model.discriminator, patches)
                shares |= self._normalise({"adversarial": term}, batch)
            torch.stack([self.weights[n] * share for n, share in shares.items()]).sum().backward()

    def _train_discriminator(self, patches: Patches, batch: Batch, is_last: bool) -> None:
        with distributed.averaging_gradients(self.discriminator, is_last):
            with self.autocast:
                term = discriminator_loss(self.discriminator, patches)
            self._normalise({"discriminator": term}, batch)["discriminator"].backward()
        if is_last:
            self.optimizers["discriminator"].step()

    def _normalise(self, terms: dict[str, LossTerm], batch: Batch) -> dict[str, Tensor]:
        """This worker's share of each term's mean over all workers, scaled to differentiate."""
        totals, counts = (torch.stack(parts) for parts in zip(*terms.values(), strict=True))
        shares = totals / distributed.sum_over_workers(counts).clamp(min=1)
        self.losses.note(dict(zip(terms, shares, strict=True)), batch.names)
        # DDP divides gradients by the number of workers, which the shared count already did.
        scaled = shares * distributed.world_size() / self.recipe.accumulation
        return dict(zip(terms, scaled, strict=True))
