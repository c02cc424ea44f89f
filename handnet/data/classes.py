"""Which of a dataset's classes are hands, and what their names say about them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self

from handnet.errors import HandnetError

CLASS = "class"  # the attribute that `hands: all` makes
HAND_WORDS = {"hand", "hands", "glove", "gloves", "gloved"}
MEANINGS = {
    "left": ("side", "left"),
    "l": ("side", "left"),
    "right": ("side", "right"),
    "r": ("side", "right"),
    "my": ("owner", "self"),
    "your": ("owner", "other"),
    "driver": ("owner", "driver"),
    "passenger": ("owner", "passenger"),
}
QUALITIES = {"bare", "human", "open", "closed", "raised", "on", "off", "worn", "with", "without"}
THINGS = {"bag", "box", "brake", "cream", "drill", "dryer", "gun", "rail", "sanitiser", "sanitizer"}
THINGS |= {"saw", "soap", "tool", "towel", "truck", "wheel"}
NEGATIONS = {"no", "non", "not", "without"}
COMPOUND = re.compile(r"(my|your|bare)?(left|right)?(hands?|gloves?)?(left|right)?")


@dataclass(frozen=True)
class Classes:
    hands: dict[str, dict[str, str]]  # for each class that is one, the attributes that it gives
    background: list[str]

    @classmethod
    def choose(cls, names: Collection[str], hands: Literal["all"] | tuple[str, ...] | None) -> Self:
        """`names` are the classes in use."""
        names = sorted(names)
        if hands == "all":
            chosen = {name: _side_and_owner(name) if _is_hand(name) else {} for name in names}
            if len(names) > 1:
                chosen = {name: known | {CLASS: name} for name, known in chosen.items()}
            return cls(chosen, background=[])
        picked = _named(names, hands) if hands else _recognised(names)
        background = [name for name in names if name not in picked]
        return cls({name: _side_and_owner(name) for name in picked}, background)

    def __str__(self) -> str:
        def shown(name: str) -> str:
            known = [f"{key} {value}" for key, value in self.hands[name].items() if key != CLASS]
            return f"{name} ({', '.join(known)})" if known else name

        is_learned = any(CLASS in known for known in self.hands.values())
        text = f"Hands: {', '.join(map(shown, self.hands))}."
        text += f" The model learns which, as the attribute `{CLASS}`." * is_learned
        return text + f" Background: {', '.join(self.background)}." * bool(self.background)


def _named(names: list[str], wanted: tuple[str, ...]) -> list[str]:
    known = {name.casefold() for name in names}
    if unknown := [name for name in wanted if name.casefold() not in known]:
        raise HandnetError(
            f"hands names {', '.join(unknown)}, but the classes are {', '.join(names)}"
        )
    return [name for name in names if name.casefold() in map(str.casefold, wanted)]


def _recognised(names: list[str]) -> list[str]:
    if len(names) <= 1:
        return names
    verdicts = {name: _is_hand(name) for name in names}
    unclear = [name for name, verdict in verdicts.items() if verdict is None]
    if unclear or not any(verdicts.values()):
        cause = f"{unclear[0]} may be a hand or not" if unclear else "none is named as a hand"
        raise HandnetError(
            f"the classes are {', '.join(names)}, and {cause}. Say which are hands with the "
            "setting `hands` (finetune.hands) or with --hands: their names, as NAME,NAME, or "
            "`all` if each is a kind of hand that the model should learn, such as a gesture."
        )
    return [name for name in names if verdicts[name]]


def _is_hand(name: str) -> bool | None:
    """None if it cannot be told: `hand_wave` is one, and `hand_mixer` is not."""
    words = _words(name)
    places = [place for place, word in enumerate(words) if word in HAND_WORDS]
    if not places:
        return False
    before, noun, after = words[: places[-1]], words[places[-1]], set(words[places[-1] + 1 :])
    if after & THINGS or (noun.startswith("hand") and NEGATIONS.intersection(before)):
        return False  # but `no_glove` is a bare hand
    return True if after <= QUALITIES | MEANINGS.keys() else None


def _side_and_owner(name: str) -> dict[str, str]:
    """Nothing for `point_left`, where the word is not about which hand it is."""
    words = _words(name)
    text = " ".join(words)
    is_plain = set(words) <= HAND_WORDS | QUALITIES | MEANINGS.keys()
    if not (is_plain or re.search(r"\b(left|right) (hand|glove)", text)):
        return {}
    meanings = {MEANINGS[word] for word in words if word in MEANINGS}
    return dict(sorted(meanings)) if len(dict(meanings)) == len(meanings) else {}


def _words(name: str) -> list[str]:
    words: list[str] = []
    for word in re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()):
        compound = COMPOUND.fullmatch(word)
        words += filter(None, compound.groups()) if compound else [word]
    return words
