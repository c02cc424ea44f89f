import pytest

from handnet.data import generated
from handnet.data.readers import read_dataset
from handnet.presets import preset_settings
from handnet.training.loop import Hardware, Trainer, validate
from handnet.training.start import initial_model


@pytest.mark.slow
def test_half_of_the_demo_recipe_learns_to_find_generated_hands(tmp_path):
    """The bar is low, because another CPU's rounding acts like another seed."""
    settings = preset_settings("demo", ["pretrain.epochs=2"])
    generated.write_oxford(tmp_path)
    dataset, recipe = read_dataset(tmp_path), settings.pretrain
    model = initial_model(settings.model, recipe, settings.seed)
    trainer = Trainer(model, dataset, recipe, settings.seed, Hardware())
    list(trainer.run())
    assert validate(trainer.best, dataset.splits["test"]).metrics["AP50"] >= 60
