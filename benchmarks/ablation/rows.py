"""The paper's rows: what each changes in a preset, and what was published for it."""

from dataclasses import dataclass
from typing import Any

from handnet.config.params import override
from handnet.config.settings import LossSettings, PhaseName, Settings

ACCURACY = ("mAP", "AP50", "AP75")
COVERAGE = ("proposal_recall", "proposal_MABO")
LONE_LEVEL_SCALES = 3  # Faster R-CNN's


@dataclass(frozen=True)
class Row:
    name: str
    phase: PhaseName
    figures: tuple[float, ...]  # as published: ACCURACY, then COVERAGE if the paper gives it
    pyramid: bool = True
    vae: bool = False
    gan: bool = False
    start: "Row | None" = None

    @property
    def published(self) -> dict[str, float]:
        return dict(zip(ACCURACY + COVERAGE, self.figures, strict=False))

    def settings(self, preset: Settings, seed: int) -> Settings:
        """All rows take the same steps. A branch that the preset lacks gets its default weight."""
        changes: dict[str, Any] = {
            "seed": seed,
            "model.pyramid": self.pyramid,
            "finetune.start": "pretrain" if self.start else "backbone",
            "finetune.retain": 0,  # the paper fine-tunes on the new data alone
            f"{self.phase}.patience": None,
        }
        if not self.pyramid:  # its one level must cover all sizes
            changes["model.anchor_scales"] = max(LONE_LEVEL_SCALES, preset.model.anchor_scales)
        loss, default = preset.phase(self.phase).loss, LossSettings()
        for term, is_on in (("reconstruction", self.vae), ("adversarial", self.gan)):
            weight = getattr(loss, term) or getattr(default, term)
            changes[f"{self.phase}.loss.{term}"] = weight if is_on else 0
        return override(preset, changes, self.name)


WITH_VAE = Row("vae", "pretrain", (44.0, 87.0, 37.9, 96.8, 79.4), vae=True)
WITH_GAN = Row("vae-gan", "pretrain", (46.2, 87.6, 42.0, 98.7, 79.7), vae=True, gan=True)
OXFORD = (
    Row("no-pyramid", "pretrain", (31.5, 70.5, 22.1), pyramid=False),
    Row("fpn", "pretrain", (35.2, 78.1, 25.3)),
    WITH_VAE,
    WITH_GAN,
)
EGOHANDS = (
    Row("ego-vae", "finetune", (58.4, 93.3, 68.3), vae=True),
    Row("ego-vae-gan", "finetune", (60.2, 94.2, 70.4), vae=True, gan=True),
    Row("oxford-ego-vae", "finetune", (59.1, 93.6, 69.0), vae=True, start=WITH_VAE),
    Row("oxford-ego-vae-gan", "finetune", (61.9, 94.4, 72.7), vae=True, gan=True, start=WITH_GAN),
)
ROWS = OXFORD + EGOHANDS
