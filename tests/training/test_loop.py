import pytest
import torch
from support import same_weights, tiny_model, weights_of

from handnet.training.history import Record, best_record
from handnet.training.loop import Hardware, Trainer, validate


def trainer_for(dataset, *overrides):
    model, recipe = tiny_model(*(f"pretrain.{override}" for override in overrides))
    return Trainer(model, dataset, recipe, seed=0, hardware=Hardware())


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_restored_run_ends_exactly_as_an_unbroken_one(dataset, tmp_path, optimizer):
    whole, resumed = (trainer_for(dataset, f"optimizer.kind={optimizer}") for _ in range(2))
    whole.run(lambda r: whole.save(tmp_path) if r.is_validation and r.epoch == 1 else None)
    resumed.restore(tmp_path)
    records = []
    resumed.run(records.append)
    assert {record.epoch for record in records} == {2}
    for part in ("model", "average", "best"):
        assert same_weights(weights_of(getattr(whole, part)), weights_of(getattr(resumed, part)))


def test_the_best_epochs_average_is_kept(dataset):
    trainer, averages = trainer_for(dataset, "epochs=4", "optimizer.learning_rate=0.02"), {}
    trainer.run(lambda record: averages.update({record.epoch: weights_of(trainer.average.module)}))
    best = best_record(trainer.history)
    assert same_weights(weights_of(trainer.best), averages[best.epoch])
    assert not same_weights(weights_of(trainer.model), averages[4])
    scores = validate(trainer.best, dataset.splits["val"])
    assert scores.metrics["mAP"] == best.metrics["val/mAP"]
    assert trainer.best.config.threshold == scores.best_threshold


def test_without_averaging_the_weights_themselves_are_validated(dataset):
    trainer = trainer_for(dataset, "optimizer.averaging=0")
    trainer.run(lambda _: None)
    torch.testing.assert_close(weights_of(trainer.average.module), weights_of(trainer.model))


@pytest.mark.parametrize(
    ("scores", "finished"), [([1, 3, 2], False), ([1, 3, 2, 3], True), ([1, 0, 2, 1], False)]
)
def test_early_stopping_counts_epochs_since_the_best(dataset, scores, finished):
    trainer = trainer_for(dataset, "epochs=9", "patience=2")
    trainer.history = [Record(n, n, {"val/mAP": s}) for n, s in enumerate(scores, start=1)]
    assert trainer.is_finished == finished


def test_a_backbone_factor_of_zero_freezes_the_backbone(dataset):
    trainer = trainer_for(dataset, "optimizer.backbone_factor=0", "epochs=1")
    backbone = trainer.model.detector.backbone
    body, pyramid = weights_of(backbone.body), weights_of(backbone.pyramid)
    trainer.run(lambda _: None)
    assert same_weights(body, weights_of(backbone.body))
    assert not same_weights(pyramid, weights_of(backbone.pyramid))
