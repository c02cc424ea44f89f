import pytest

from handnet.config import ComputeSettings
from handnet.errors import HandnetError
from pipelines.cluster import Placement, choose_placement


@pytest.mark.parametrize(
    ("compute", "nodes", "expected"),
    [
        ({}, [{"CPU": 1}], Placement(1, False, 1, 0)),
        ({}, [{"CPU": 2}], Placement(2, False, 1, 0)),
        ({}, [{"CPU": 16}], Placement(2, False, 8, 2)),
        ({"workers": 3}, [{"CPU": 4}, {"CPU": 3}], Placement(3, False, 2, 0)),
        ({}, [{"CPU": 2}, {"CPU": 12, "GPU": 3}], Placement(3, True, 4, 4)),
        ({}, [{"CPU": 64, "GPU": 8}] * 2, Placement(8, True, 8, 8)),
        ({"device": "cpu", "loader_workers": 1}, [{"CPU": 2, "GPU": 1}], Placement(2, False, 1, 1)),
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
