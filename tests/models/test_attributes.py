import pytest
import torch
from PIL import Image
from support import random_batch, same_weights, tiny_model, tiny_settings, weights_of

from handnet import HandDetector
from handnet.errors import HandnetError
from handnet.models.two_stage import TwoStageDetector
from handnet.structures import UNLABELLED
from handnet.training.initial_weights import Start, initial_model
from handnet.training.step import Step

SIDE, PEOPLE, SEATS = ("left", "right"), ("other", "self"), ("driver", "passenger")


def features_of(detector, batch):
    levels = detector.backbone(batch.images / 255)
    return detector.roi_features(levels) if isinstance(detector, TwoStageDetector) else levels


@pytest.fixture(params=["recon_rcnn", "msp_rfcn", "nano"])
def architecture(request):
    return f"model.architecture={request.param}"


def test_hands_without_the_label_cost_nothing(architecture):
    model, recipe = tiny_model(architecture)
    batch = random_batch([2, 2])

    def term(*crops):
        labels = torch.full((2, 2), UNLABELLED)
        labels[[*crops]] = batch.labels["side"][[*crops]]
        terms = model.detector(batch._replace(labels={"side": labels}), recipe).terms
        return torch.stack(list(terms["attribute_side"]))

    assert term().tolist() == [0, 0] and term(0).all() and term(1).all()
    torch.testing.assert_close(term(0) + term(1), term(0, 1))


def test_a_head_learns_the_labels_of_its_own_hands(architecture):
    model, recipe = tiny_model(architecture, "pretrain.loss.reconstruction=0")
    step, batch = Step(model, recipe), random_batch([1, 1])
    batch = batch._replace(labels={"side": torch.tensor([[1], [0]])})
    for _ in range(20):
        step([batch])
    detector = model.detector
    features = features_of(detector, batch)
    assert detector.classify(features, batch.boxes)["side"].argmax(-1).tolist() == [[1], [0]]


@pytest.mark.parametrize("attributes", [{}, {"class": ("a.b", "c", "👍"), "side": SIDE}])
def test_detections_carry_what_was_trained_and_nothing_else(architecture, attributes, tmp_path):
    tiny_model(architecture, attributes=attributes)[0].save(tmp_path)
    detector, image = HandDetector.load(tmp_path), Image.effect_noise((90, 70), 50)
    records = detector(image, threshold=0).to_records()
    assert records and detector.attributes == attributes and detector(image, 1.1).to_records() == []
    for record in records:
        assert len(record) == 2 + 2 * len(attributes)
        for name, values in attributes.items():
            assert record[name] in values and 1 / len(values) <= record[f"{name}_score"] <= 1


@pytest.mark.parametrize("values", [("fist", "ok", "palm", "peace"), ("palm", "peace", "stop")])
def test_fine_tuning_keeps_the_classes_that_stay(architecture, tmp_path, values):
    earlier = ("FIST", "palm", "peace")
    previous, _ = tiny_model(architecture, "seed=5", attributes={"class": earlier})
    previous.save(tmp_path)
    settings, batch = tiny_settings(), random_batch([2, 2])
    start = Start.load(settings.model, tmp_path)
    model = initial_model(settings.model, settings.finetune, {"class": values}, 0, start)

    def logits(detector, names):
        features = features_of(detector, batch)
        columns = detector.classify(features, batch.boxes)["class"].unbind(-1)
        return dict(zip(map(str.lower, names), columns, strict=True))

    old, new = logits(previous.detector, earlier), logits(model.detector, values)
    for name in old.keys() & new.keys():
        torch.testing.assert_close(new[name], old[name])
    assert (
        "keeps what it knows of"
        in start.notices(settings.model, settings.finetune, {"class": values})[-1]
    )


@pytest.mark.parametrize("has_structure", [True, False], ids=["a model", "a backbone"])
def test_starting_weights_that_lack_a_key_are_refused(has_structure):
    model, recipe = tiny_model()
    weights = {n: w for n, w in weights_of(model).items() if has_structure or ".body." in n}
    start = Start(model.config.model if has_structure else None, weights)
    initial_model(model.config.model, recipe, {}, 0, start)
    del weights[lost := next(name for name in weights if ".body." in name)]
    with pytest.raises(HandnetError, match=f"differ in keys: 1, such as {lost}"):
        initial_model(model.config.model, recipe, {}, 0, start)


def test_fine_tuning_keeps_only_heads_whose_values_match_and_says_which(architecture, tmp_path):
    before = {"class": ("a", "b"), "owner": PEOPLE, "side": SIDE}
    previous, _ = tiny_model(architecture, "seed=5", attributes=before)
    previous.save(tmp_path)
    settings, after = tiny_settings(), {"owner": SEATS, "side": SIDE}
    start = Start.load(settings.model, tmp_path)
    model = initial_model(settings.model, settings.finetune, after, 0, start)
    *olds, old_side = map(weights_of, previous.detector.attribute_heads.values())
    owner, side = map(weights_of, model.detector.attribute_heads.values())
    assert same_weights(side, old_side) and not any(same_weights(owner, old) for old in olds)
    assert start.notices(settings.model, settings.finetune, after)[-3:] == [
        "The attribute owner (driver, passenger) starts fresh.",
        "The attribute side (left, right) keeps its head.",
        "The attribute class is dropped, since this training does not teach it.",
    ]
