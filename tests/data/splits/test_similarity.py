import numpy as np
from PIL import Image

from handnet.data.splits.seen import fingerprints
from handnet.data.splits.similarity import LUMA, ThumbnailFile, Thumbnails
from handnet.images import examine_image


def facts_of(folder, pictures):
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{number}.png")
    return [examine_image(folder / f"{number}.png") for number in range(len(pictures))]


def test_thumbnails_on_disk_are_those_in_memory_and_mirror_as_pictures_do(tmp_path):
    picture, other = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), np.uint8)
    facts, file = facts_of(tmp_path, [picture, other, picture[:, ::-1]]), ThumbnailFile()
    held = Thumbnails.of(facts)
    stored = Thumbnails(file, np.array([file.append(f.thumbnail) for f in facts]), held.areas)
    assert np.array_equal(stored.mirrored().rows[::2], held.rows[::-2])
    assert stored[[0, 1]].are_copies(held[[2]]).tolist() == [True, False]
    np.testing.assert_allclose(stored.contrast, held.rows[:, :LUMA].std(axis=1))


def test_fingerprints_are_those_that_stored_models_hold(tmp_path):
    picture = np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)
    assert [*fingerprints(facts_of(tmp_path, [picture]))] == [
        "a8834f4c728650d3d55b0e2d348381fe7f7e7f"
    ]
