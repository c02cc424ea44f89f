"""`handnet label`, and what becomes of its dataset."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import DiscFinder, frame, write_clip, write_frames
from support import source_dataset, tiny_model

from handnet import HandDetector
from handnet.config.settings import SourceSettings
from handnet.data.dataset import read_dataset
from handnet.data.ingest.mixing import convert_mixture
from handnet.labelling import label
from handnet.labelling.ensemble import Ensemble
from handnet.labelling.review import most_doubtful
from handnet.structures import Labeller


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    """A clip in which the disc moves for two seconds and rests for two, and some pictures."""
    monkeypatch.chdir(tmp_path)
    Path("in/day").mkdir(parents=True)
    write_clip("in/clip.mp4", 0, np.minimum(np.arange(40) / 20, 1))
    for scene in range(1, 5):
        frame(scene, 0.5)[0].save(f"in/day/{scene}.png")
    frame(1, 0.5)[0].save("in/day/9.jpg")


def run(engine=None, out="out", inputs=("in",)):
    ensemble = Ensemble(HandDetector(engine or DiscFinder(trained_on=("oxford",))))
    return label.label_into(Path(out), ensemble, label.media_in([*inputs], Path(out)))


def samples(out="out"):
    return read_dataset(Path(out)).splits["train"]


def test_varied_frames_become_a_source_that_is_marked():
    assert (run().added, len(samples())) == (9, 9)
    frames = [s for s in samples() if s.video]
    assert [int(s.name[-10:-4]) for s in frames] == [0, 5, 10, 15, 20]
    for number, sample in enumerate(frames):
        np.testing.assert_allclose(sample.boxes, [frame(0, number / 4)[1]], atol=3)
    dataset = source_dataset(Path("out"))
    assert all(dataset.splits.values())
    assert (dataset.title, dataset.labeller) == ("model-labelled out", Labeller({"oxford": None}))


def test_an_interrupted_run_resumes_to_the_same_dataset(monkeypatch):
    class Interrupted(DiscFinder):
        def find(self, *arguments):
            if self.passes == 15:
                raise KeyboardInterrupt
            return super().find(*arguments)

    monkeypatch.setattr(label, "BATCH", 2)
    with pytest.raises(KeyboardInterrupt):
        run(Interrupted())
    assert len(samples()) == 2
    assert (run().added, run(out="whole").added) == (7, 9)
    assert [(s.name, s.hands) for s in samples()] == [(s.name, s.hands) for s in samples("whole")]
    run(idle := DiscFinder())
    assert idle.passes == 0


def test_corrections_and_removals_outlast_another_model_and_leave_the_review():
    run(DiscFinder(score=0.35, trained_on=("oxford",)))
    assert len(most_doubtful(Path("out"))) == 9
    coco = json.loads(Path("out/train.json").read_text())
    coco["annotations"][0] |= {"bbox": [1, 2, 3, 4], "iscrowd": 0}
    del coco["images"][-1], coco["annotations"][-1]
    Path("out/train.json").write_text(json.dumps(coco))
    before = samples()
    shutil.move("in", "moved")
    frame(7)[0].save("moved/day/1.png")  # a camera has used the name again
    assert run(DiscFinder(trained_on=("egohands",)), inputs=["moved"]).added == 2  # and 9.jpg
    assert samples()[:8] == before and len({s.name for s in samples()}) == 10
    assert {s.name for s in most_doubtful(Path("out"))} == {s.name for s in before[1:]}
    assert [*read_dataset(Path("out")).labeller.trained_on] == ["oxford", "egohands"]


def test_beside_peoples_labels_it_only_trains():
    run(out="raw/drawn")
    write_frames(Path("raw/mine"), {f"p{n}.png": ("hand", 20 + n, 0.2) for n in range(12)})
    entries = {name: SourceSettings(source=name) for name in ("drawn", "mine")}
    parts = convert_mixture(entries, Path("raw"), Path("mixed"), Path("cache"), "")
    assert [*map(len, parts["drawn"].splits.values())] == [9, 0, 0]
    assert all(parts["mine"].splits.values())


def test_the_command_reports_broken_files_and_its_scores_are_agreement(handnet, capsys):
    model = tiny_model()[0]
    model.config = model.config.model_copy(update={"threshold": 0.2})
    model.save(Path("model"))
    Path("in/broken.mp4").write_text("no video")
    assert handnet("label", "model", "in", "--out", "out") == 1
    assert "broken.mp4" in capsys.readouterr().err
    assert len(samples()) == 9 and Path("out/review.png").exists()
    run(out="drawn")
    assert handnet("convert", "drawn", "exported", "--to", "voc") == 0
    for source in ("drawn", "exported"):
        assert handnet("evaluate", source, "model", "--json", f"{source}.json") == 0
        assert "not accuracy" in capsys.readouterr().out
        assert json.loads(Path(f"{source}.json").read_text())["model_labelled"] == 100


@pytest.mark.parametrize(("options", "passes"), [([], 4), (["--views", "1"], 1)])
def test_the_command_takes_as_many_views_as_it_is_told(handnet, monkeypatch, options, passes):
    finder = DiscFinder()
    monkeypatch.setattr(HandDetector, "load", lambda *_, **__: HandDetector(finder))
    assert handnet("label", "model", "in/day/1.png", "--out", "out", *options) == 0
    assert finder.passes == passes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in", "--out", "in/out"], "inside the source"),
        (["in/clip.mp4", "--out", "in/day"], "did not make it"),
        (["camera:0", "--out", "out"], "record a stream"),
        (["nowhere", "--out", "out"], "no file or folder"),
        (["in", "--out", "out", "--interval", "nan"], "--interval"),
    ],
)
def test_bad_arguments_are_refused_and_nothing_is_written(handnet, arguments, cause):
    tiny_model()[0].save(Path("model"))
    before = sorted(Path().rglob("*"))
    assert cause in handnet("label", "model", *arguments)
    assert sorted(Path().rglob("*")) == before
