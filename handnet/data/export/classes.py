"""A hand's class. handnet keeps it as an attribute, and other programs as the category."""

from handnet.data.dataset import CATEGORY
from handnet.data.ingest.classes import CLASS
from handnet.structures import Hand


def class_of(hand: Hand) -> str:
    return hand.attributes.get(CLASS) or str(CATEGORY["name"])


def other_attributes(hand: Hand) -> dict[str, str]:
    return {name: value for name, value in hand.attributes.items() if name != CLASS}
