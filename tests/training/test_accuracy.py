import pytest
from support import ATTRIBUTES, source_dataset

from handnet.config.presets import preset_settings
from handnet.data.synthetic import datasets as generated
from handnet.training.hardware import Hardware
from handnet.training.initial_weights import initial_model
from handnet.training.loop import Trainer
from handnet.training.validation import validate


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "bars"),
    [
        ("recon_rcnn", {"AP50": 60}),  # it learns sides later in the recipe
        pytest.param("nano", {"AP50": 30}, marks=pytest.mark.long),  # one stage learns more slowly
        pytest.param("msp_rfcn", {"AP50": 60, "side_accuracy": 65}, marks=pytest.mark.long),
    ],
)
def test_a_third_of_the_demo_recipe_learns_generated_hands(tmp_path, architecture, bars):
    """The bars are low, because another CPU's rounding acts like another seed."""
    short = ["pretrain.epochs=1", "pretrain.crops_per_epoch=2800"]
    if architecture == "nano":
        weights = "classification=4", "box=1.5", "attributes=0.15"
        short += [f"pretrain.loss.{weight}" for weight in weights]
    settings = preset_settings("demo", [*short, f"model.architecture={architecture}"])
    generated.write_oxford(tmp_path)
    dataset, recipe = source_dataset(tmp_path), settings.pretrain
    model = initial_model(settings.model, recipe, ATTRIBUTES, settings.seed, None, "heading")
    trainer = Trainer(model, dataset, recipe, settings.seed, Hardware())
    list(trainer.run())
    metrics = validate(trainer.best, dataset.splits["test"]).metrics
    assert all(metrics[name] >= bar for name, bar in bars.items()), metrics
