import pytest
import torch
from support import same_weights, tiny_model, tiny_settings, weights_of

from handnet.training.hardware import Hardware
from handnet.training.history import Record, best_record, is_finished
from handnet.training.loop import Trainer
from handnet.training.validation import validate


def trainer_for(dataset, *overrides):
    model, recipe = tiny_model(*(f"pretrain.{override}" for override in overrides))
    return Trainer(model, dataset, recipe, seed=0, hardware=Hardware())


def test_the_best_epochs_average_is_kept(dataset):
    trainer = trainer_for(dataset, "epochs=4", "optimizer.learning_rate=0.02")
    averages = {record.epoch: weights_of(trainer.average.model) for record in trainer.run()}
    best = best_record(trainer.history)
    assert same_weights(weights_of(trainer.best), averages[best.epoch])
    assert not same_weights(weights_of(trainer.model), averages[4])
    scores = validate(trainer.best, dataset.splits["val"])
    assert scores.metrics["mAP"] == best.metrics["val/mAP"]
    assert trainer.best.config.threshold == scores.best_threshold


def test_without_averaging_the_weights_themselves_are_validated(dataset):
    trainer = trainer_for(dataset, "optimizer.averaging=0")
    list(trainer.run())
    torch.testing.assert_close(weights_of(trainer.average.model), weights_of(trainer.model))


@pytest.mark.parametrize(
    ("scores", "finished"), [([1, 3, 2], False), ([1, 3, 2, 3], True), ([1, 0, 2, 1], False)]
)
def test_early_stopping_counts_epochs_since_the_best(scores, finished):
    recipe = tiny_settings("pretrain.epochs=9", "pretrain.patience=2").pretrain
    history = [Record(n, n, {"val/mAP": s}) for n, s in enumerate(scores, start=1)]
    assert is_finished(history, recipe) == finished


def test_a_backbone_factor_of_zero_freezes_the_backbone(dataset):
    trainer = trainer_for(dataset, "optimizer.backbone_factor=0", "epochs=1")
    backbone = trainer.model.detector.backbone
    body, pyramid = weights_of(backbone.body), weights_of(backbone.pyramid)
    list(trainer.run())
    assert same_weights(body, weights_of(backbone.body))
    assert not same_weights(pyramid, weights_of(backbone.pyramid))
