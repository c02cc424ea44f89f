import shutil

import pytest
import torch
from support import source_dataset, tiny_settings
from torch.utils.data import DataLoader

from handnet.cluster import shards
from handnet.cluster.shards import ShardedDataset, StorageError
from handnet.data.dataset import read_dataset, write_dataset
from handnet.data.loader import EpochBatches
from handnet.data.sample_table import SampleTable
from handnet.errors import HandnetError
from handnet.images import load_image
from handnet.utils.cache import Cache
from handnet.utils.files import digest_path


@pytest.fixture
def upload(oxford_folder, storage, tmp_path, monkeypatch):
    write_dataset(dataset := source_dataset(oxford_folder), tmp_path / "dataset")
    monkeypatch.setattr(shards, "SHARD_BYTES", 3 * dataset.splits["train"][0].path.stat().st_size)
    return lambda: ShardedDataset.upload(tmp_path / "dataset", storage, Cache(tmp_path / "c/c.db"))


def images_of(folder):
    return [sample.path for part in read_dataset(folder).splits.values() for sample in part]


def test_a_node_fetches_each_shard_when_it_is_first_read(upload, storage, tmp_path):
    dataset = upload()
    paths = images_of(folder := dataset.open(tmp_path / "node"))
    load_image(paths[0])
    assert 0 < sum(path.exists() for path in paths) < len(paths) / 2
    for path in paths:
        load_image(path)
    storage.clear()
    assert digest_path(dataset.open(tmp_path / "node")) == digest_path(tmp_path / "dataset")
    assert dataset.open(tmp_path / "node") == folder


@pytest.mark.slow
def test_loader_processes_cut_the_same_crops_from_shards(upload, tmp_path):
    def crops(folder):
        samples = SampleTable(read_dataset(folder).splits["train"])
        passes = EpochBatches(samples, {}, tiny_settings().pretrain, 0, 0)
        loader = DataLoader(passes, None, num_workers=2, multiprocessing_context="fork")
        return torch.cat([batch.images for batch in loader])

    assert torch.equal(crops(upload().open(tmp_path / "node")), crops(tmp_path / "dataset"))


def test_a_new_image_uploads_only_its_own_shard(upload, storage, tmp_path):
    before, path = upload(), images_of(tmp_path / "dataset")[0]
    shutil.copy(path, path.with_name("new.jpg"))
    assert len(upload().images) > 4
    assert len(before.images) + 1 < len(storage.names()) <= len(before.images) + 3


@pytest.mark.parametrize("damage", ["cut off", "altered"])
def test_a_damaged_shard_is_refused_and_then_sent_anew(upload, tmp_path, damage):
    dataset = upload()
    (name, shard), folder = min(dataset.images.items()), dataset.open(tmp_path / "node")
    content = dataset.storage.read(shard)
    damaged = content[:2500] if damage == "cut off" else content.replace(b"JFIF", b"XXXX", 1)
    dataset.storage.write(shard, damaged)
    with pytest.raises(HandnetError, match="damaged"):
        load_image(folder / name)
    with pytest.raises(StorageError):
        load_image(folder / name)
    upload()
    assert load_image(folder / name) == load_image(tmp_path / "dataset" / name)
