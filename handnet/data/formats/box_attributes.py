"""The attributes that CVAT keeps beside a box's label, in its own XML, in COCO and in VOC."""

import unicodedata
from collections.abc import Mapping

VALUES = {"owner": ("self", "other", "driver", "passenger"), "side": ("left", "right")}
SHORT = {"l": "left", "r": "right"}


def hand_attributes(written: Mapping[str, object]) -> dict[str, str] | None:
    """Other names are the tool's own. Another value, such as `unknown`, is no label."""
    plain = {_plain(name): _plain(value) for name, value in written.items()}
    return {name: plain[name] for name, known in VALUES.items() if plain.get(name) in known} or None


def _plain(text: object) -> str:
    word = unicodedata.normalize("NFKC", str(text)).strip().rstrip(".").lower()
    return SHORT.get(word, word)
