"""One training step: first the discriminator alone, then everything else."""

import math

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_
from torch.optim import Optimizer

from handnet.config import Recipe
from handnet.errors import HandnetError
from handnet.models.discriminator import adversarial_loss, discriminator_loss
from handnet.models.hand_model import HandModel
from handnet.models.losses import Term
from handnet.structures import Batch
from handnet.training import distributed
from handnet.training.optimizers import detector_optimizer, discriminator_optimizer


class DivergedError(HandnetError):
    def __init__(self, what: str, names: list[str]) -> None:
        super().__init__(what, names)

    def __str__(self) -> str:
        what, names = self.args
        return (
            f"training stopped: {what} is not finite on {', '.join(names)}. "
            "Check their labels, or lower optimizer.learning_rate."
        )


class Step:
    """Every worker runs every branch, also with no hand in its crops, or DDP would hang."""

    def __init__(self, model: HandModel, recipe: Recipe, mixed_precision: bool = False) -> None:
        self.model = model
        self.recipe = recipe
        self.weights = model.detector.loss_weights(recipe.loss)
        device = next(model.parameters()).device
        self.autocast = torch.autocast(device.type, torch.bfloat16, enabled=mixed_precision)
        self.detector = distributed.replicate(model.detector)
        self.optimizers: dict[str, Optimizer] = {
            "detector": detector_optimizer(model.detector, recipe.optimizer)
        }
        if model.discriminator is not None:
            self.discriminator = distributed.replicate(model.discriminator)
            self.optimizers["discriminator"] = discriminator_optimizer(
                model.discriminator, recipe.optimizer
            )

    def __call__(self, passes: list[Batch]) -> dict[str, float]:
        """Learn from this worker's crops. Returns each unweighted loss, over all workers."""
        self.model.zero_grad()
        losses: dict[str, float] = {}
        for batch in passes:
            for name, value in self._accumulate(batch, is_last=batch is passes[-1]).items():
                losses[name] = losses.get(name, 0.0) + value / len(passes)
        limit = self.recipe.optimizer.clip_norm or math.inf
        if not clip_grad_norm_(self.model.detector.parameters(), limit).isfinite():
            raise DivergedError("the gradient", _everyones_names(passes))
        self.optimizers["detector"].step()
        total = sum(self.weights.get(name, 0.0) * value for name, value in losses.items())
        return losses | {"total": total}

    def _accumulate(self, batch: Batch, is_last: bool) -> dict[str, float]:
        with distributed.averaging_gradients(self.detector, is_last):
            with self.autocast:
                terms, patches = self.detector(batch, self.recipe)
            shares, losses = self._normalise(terms, batch)
            if self.model.discriminator is not None:
                real, fake = patches
                losses |= self._train_discriminator(real, fake, batch, is_last)
                with self.autocast:
                    term = adversarial_loss(self.model.discriminator, fake)
                share, loss = self._normalise({"adversarial": term}, batch)
                shares, losses = shares | share, losses | loss
            torch.stack([self.weights[n] * share for n, share in shares.items()]).sum().backward()
        return losses

    def _train_discriminator(
        self, real: Tensor, fake: Tensor, batch: Batch, is_last: bool
    ) -> dict[str, float]:
        with distributed.averaging_gradients(self.discriminator, is_last):
            with self.autocast:
                term = discriminator_loss(self.discriminator, real, fake)
            shares, losses = self._normalise({"discriminator": term}, batch)
            shares["discriminator"].backward()
        if is_last:
            self.optimizers["discriminator"].step()
        return losses

    def _normalise(
        self, terms: dict[str, Term], batch: Batch
    ) -> tuple[dict[str, Tensor], dict[str, float]]:
        """This worker's share of each term, to differentiate, and the term's mean over all."""
        local = torch.stack([torch.stack(list(term)) for term in terms.values()])
        totals, counts = distributed.sum_over_workers(local).T
        counts = counts.clamp(min=1)
        means = dict(zip(terms, (totals / counts).tolist(), strict=True))
        for name, mean in means.items():
            if not math.isfinite(mean):
                concerned = [] if terms[name].total.isfinite() else [batch]
                raise DivergedError(f"the loss `{name}`", _everyones_names(concerned))
        # DDP divides gradients by the number of workers, which the shared count already did.
        shares = local[:, 0] / counts * distributed.world_size() / self.recipe.accumulation
        return dict(zip(terms, shares, strict=True)), means


def _everyones_names(batches: list[Batch]) -> list[str]:
    own = [name for batch in batches for name in batch.names]
    return sorted({name for names in distributed.gather(own) for name in names})
