import pytest

from handnet.config.settings import ComputeSettings
from handnet.errors import HandnetError
from handnet.training.placement import Placement, choose_placement, choose_trial_placement


@pytest.mark.parametrize(
    ("compute", "nodes", "expected"),
    [
        ({}, [{"CPU": 1}], Placement(1, 0, 1, 0)),
        ({}, [{"CPU": 2}], Placement(2, 0, 1, 0)),
        ({}, [{"CPU": 16}], Placement(2, 0, 8, 2)),
        ({"workers": 3}, [{"CPU": 4}, {"CPU": 3}], Placement(3, 0, 2, 0)),
        ({}, [{"CPU": 2}, {"CPU": 12, "GPU": 3}], Placement(3, 1, 4, 4)),
        ({}, [{"CPU": 64, "GPU": 8}] * 2, Placement(8, 1, 8, 8)),
        ({"min_workers": 2}, [{"CPU": 4, "GPU": 2}] * 2, Placement(4, 1, 2, 2, min_workers=2)),
        ({"min_workers": 4}, [{"CPU": 4, "GPU": 2}], Placement(2, 1, 2, 2)),
        ({"device": "cpu", "loader_workers": 1}, [{"CPU": 2, "GPU": 1}], Placement(2, 0, 1, 1)),
    ],
)
def test_a_batch_of_eight(compute, nodes, expected):
    assert choose_placement(ComputeSettings(**compute), 8, nodes) == expected


@pytest.mark.parametrize(
    ("compute", "message"), [({"workers": 3}, "only 2 CPUs"), ({"device": "cuda"}, "no GPU")]
)
def test_what_ray_would_wait_for_is_refused(compute, message):
    with pytest.raises(HandnetError, match=message):
        choose_placement(ComputeSettings(**compute), 8, [{"CPU": 2}])


@pytest.mark.parametrize(
    ("nodes", "workers", "share", "parallel", "expected"),
    [
        ([{"CPU": 2}], 1, 1, None, (Placement(1, 0, 1, 0), 2)),
        ([{"CPU": 2}], 1, 1, 1, (Placement(1, 0, 2, 0), 1)),
        ([{"CPU": 2}], 2, 1, None, (Placement(2, 0, 1, 0), 1)),
        ([{"CPU": 32}], 1, 1, None, (Placement(1, 0, 8, 2), 4)),
        ([{"CPU": 0}, {"CPU": 16, "GPU": 4}], 1, 1, None, (Placement(1, 1, 4, 4), 4)),
        ([{"CPU": 16, "GPU": 2}] * 2, 1, 0.4, None, (Placement(1, 0.4, 4, 4), 8)),
        ([{"CPU": 16, "GPU": 4}] * 2, 3, 1, 5, (Placement(3, 1, 4, 4), 2)),
    ],
)
def test_trials_side_by_side(nodes, workers, share, parallel, expected):
    assert choose_trial_placement(ComputeSettings(), nodes, workers, share, parallel) == expected


def test_a_trial_cannot_have_more_gpus_than_the_cluster():
    with pytest.raises(HandnetError, match=r"--workers is 5.*only 4 GPUs.*compute\.max_gpus"):
        choose_trial_placement(ComputeSettings(), [{"CPU": 16, "GPU": 4}], 5, 1, None)


def test_a_worker_needs_its_room_on_one_node():
    nodes = [{"CPU": 5}, {"CPU": 3, "GPU": 3}]
    assert Placement(1, gpus=0, threads=2, loaders=0).room_in(nodes) == 3
    assert Placement(1, gpus=1, threads=4, loaders=0).room_in(nodes) == 3
