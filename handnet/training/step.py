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
from handnet.training.feature_teacher import FeatureTeacher
from handnet.training.graphed_step import GraphedStep
from handnet.training.loss_log import GRADIENT, LossLog
from handnet.training.optimizers import LearningRates, detector_optimizers, discriminator_optimizer
from handnet.training.retention import Retention

Shares = dict[str, Tensor]  # this worker's part of each loss


class Step:
    """Every worker runs every branch, also with no hand in its crops, or DDP would hang."""

    def __init__(
        self,
        model: HandModel,
        recipe: Recipe,
        mixed_precision: bool = False,
        retention: Retention | None = None,
        cuda_graph: bool = False,
        teacher: FeatureTeacher | None = None,
    ) -> None:
        self.model = model
        self.recipe = recipe
        self.retention, self.teacher = retention, teacher
        self.weights = model.detector.loss_weights(recipe.loss)
        self.weights |= {"retention": retention.weight} if retention else {}
        self.losses = LossLog(self.weights)
        device = next(model.parameters()).device
        self.autocast = torch.autocast(device.type, torch.bfloat16, enabled=mixed_precision)
        replicate = (lambda module: module) if cuda_graph else distributed.replicate
        self.detector = replicate(model.detector)
        self.learning = [w for w in model.detector.parameters() if w.requires_grad]
        self.optimizers = detector_optimizers(model.detector, recipe.optimizer, mixed_precision)
        if model.discriminator is not None:
            self.discriminator = replicate(model.discriminator)
            self.optimizers["discriminator"] = discriminator_optimizer(
                model.discriminator, recipe.optimizer
            )
        self.rates = LearningRates(self.optimizers.values(), device)
        self.learn = GraphedStep(self._learn) if cuda_graph else self._learn

    def __call__(self, passes: list[Batch], lr_factor: float = 1.0) -> None:
        """Learn from this worker's crops. Read `losses` before trusting the new weights."""
        self.rates.scale(lr_factor)
        shares, length = self.learn(passes)
        for own, batch in zip(shares, passes, strict=True):
            self.losses.note(own, batch.names)
        self.losses.note({GRADIENT: length}, [name for batch in passes for name in batch.names])

    def _learn(self, passes: list[Batch]) -> tuple[list[Shares], Tensor]:
        """Each pass's losses, and the gradient's length. It never waits for the device."""
        for optimizer in self.optimizers.values():
            optimizer.zero_grad()
        shares = [self._accumulate(batch, is_last=batch is passes[-1]) for batch in passes]
        length = clip_grad_norm_(self.learning, self.recipe.optimizer.clip_norm or math.inf)
        for name, optimizer in self.optimizers.items():
            if name != "discriminator":
                optimizer.step()
        return shares, length

    def _accumulate(self, batch: Batch, is_last: bool) -> Shares:
        with distributed.averaging_gradients(self.detector, is_last):
            with self.autocast:
                if self.teacher:
                    batch = batch._replace(features=self.teacher(batch.images))
                terms, patches, responses = self.detector(batch, self.recipe)
                if self.retention:
                    terms["retention"] = self.retention(batch, responses)
            shares = _shares_of(terms)
            if self.model.discriminator is not None:
                shares |= self._train_discriminator(patches, is_last)
                with self.autocast:
                    term = adversarial_loss(self.model.discriminator, patches)
                shares |= _shares_of({"adversarial": term})
            self._backward([self.weights[n] * shares[n] for n in shares if n in self.weights])
        return {name: share.detach() for name, share in shares.items()}

    def _train_discriminator(self, patches: Patches, is_last: bool) -> Shares:
        with distributed.averaging_gradients(self.discriminator, is_last):
            with self.autocast:
                term = discriminator_loss(self.discriminator, patches)
            shares = _shares_of({"discriminator": term})
            self._backward([*shares.values()])
        if is_last:
            self.optimizers["discriminator"].step()
        return shares

    def _backward(self, losses: list[Tensor]) -> None:
        # DDP divides gradients by the number of workers, which the shared counts already did.
        scale = distributed.world_size() / self.recipe.accumulation
        (torch.stack(losses).sum() * scale).backward()


def _shares_of(terms: dict[str, LossTerm]) -> Shares:
    """This worker's part of each term's mean over all workers."""
    totals, counts = (torch.stack(parts) for parts in zip(*terms.values(), strict=True))
    return dict(zip(terms, totals / distributed.sum_over_workers(counts).clamp(min=1), strict=True))
