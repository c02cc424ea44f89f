import json
import random

import pytest

from handnet.utils import json_stream
from handnet.utils.files import digest_json
from handnet.utils.json_stream import Items, digest_stream, write_stream


@pytest.mark.parametrize("count", [0, 1, 3, 7])
def test_a_stream_has_the_text_and_the_digest_of_the_whole(count, tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "BATCH", 3)
    draw = random.Random(count).random
    rows = [{"z": draw(), "a": ("手", None)} for _ in range(count)]
    names = {f"é{n}": draw() for n in range(count)}
    whole = [{"rows": rows, "names": names, "empty": {}}, rows]

    def streamed():
        return [{"rows": iter(rows), "names": Items(names.items()), "empty": {}}, iter(rows)]

    write_stream(tmp_path / "a.json", streamed())
    assert (tmp_path / "a.json").read_text() == json.dumps(whole) + "\n"
    assert digest_stream(streamed()) == digest_json(whole)
