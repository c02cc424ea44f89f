"""Which of a dataset's classes are hands, and what their names say about them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self

from handnet.data.ingest import lexicon
from handnet.errors import HandnetError

CLASS = "class"  # the attribute that `hands: all` makes
COMPOUND = re.compile(r"(my|your|bare)?(left|right)?(hands?|gloves?)?(left|right)?")


def common_spellings(names: Collection[str]) -> dict[str, str]:
    """One for all names that differ only by letter case: that with the fewest capitals."""
    chosen: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (sum(map(str.isupper, name)), name)):
        chosen.setdefault(name.casefold(), name)
    return {name: chosen[name.casefold()] for name in names}


@dataclass(frozen=True)
class Classes:
    hands: dict[str, dict[str, str]]  # for each class that is one, the attributes that it gives
    background: list[str]

    @classmethod
    def choose(
        cls,
        names: Collection[str],
        hands: Literal["all"] | tuple[str, ...] | None,
        among_others: bool = False,
    ) -> Self:
        """`names` are the classes in use. `among_others`, another source may have more."""
        names = sorted(names)
        if hands == "all":
            chosen = {name: _side_and_owner(name) if is_hand(name) else {} for name in names}
            for name in names:
                if not _is_plain(name, names) if among_others else len(names) > 1:
                    chosen[name] |= {CLASS: name}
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


def _is_plain(name: str, names: list[str]) -> bool:
    """Whether it says no more than that this is a hand, and which or whose."""
    words = set(_words(name))
    is_hand_itself = bool(words & {"hand", "hands"}) and words <= {
        "hand",
        "hands",
        "human",
        *lexicon.MEANINGS,
    }
    return is_hand_itself or (len(names) == 1 and name.isascii() and words <= lexicon.PLACEHOLDERS)


def renamed(names: Collection[str], rename: dict[str, str]) -> dict[str, str]:
    """Each name's new one."""
    new = {old.casefold(): name for old, name in rename.items()}
    _named(sorted(names), tuple(rename), "rename")
    return {name: new.get(name.casefold(), name) for name in names}


def _named(names: list[str], wanted: tuple[str, ...], setting: str = "hands") -> list[str]:
    known = {name.casefold() for name in names}
    if unknown := [name for name in wanted if name.casefold() not in known]:
        raise HandnetError(
            f"{setting} names {', '.join(unknown)}, but the classes are {', '.join(names)}"
        )
    return [name for name in names if name.casefold() in map(str.casefold, wanted)]


def _recognised(names: list[str]) -> list[str]:
    hands = [name for name in names if is_hand(name)]
    if len(names) == 1 and not hands:
        if _may_stand_alone(names[0]):
            return names
        cause = f"the only class is {names[0]}, which is not named as a hand"
    else:
        # Beside `open_hand` alone, an unknown name is likelier another pose than another thing.
        are_poses = all(lexicon.POSES.intersection(_words(name)) for name in hands)
        unclear = [name for name in names if name not in hands and _is_unclear(name, are_poses)]
        if not names or (hands and not unclear):
            return hands
        doubt = f"{unclear[0]} may be a hand or not" if hands else "none is named as a hand"
        cause = f"the classes are {', '.join(names)}, and {doubt}"
    raise HandnetError(
        f"{cause}. Say which are hands with the setting `hands` (finetune.hands) or with --hands: "
        "their names, as NAME,NAME, or `all` if each is a kind of hand that the model should "
        "learn, such as a gesture."
    )


def _may_stand_alone(name: str) -> bool:
    """Numbers and letters do, as they have no word that says otherwise."""
    words = {word for word in re.findall(r"[^\W\d_]+", name.lower()) if len(word.encode()) > 1}
    if not name.isascii():  # in a language that handnet cannot judge
        return words.isdisjoint(lexicon.OTHER_THINGS)
    return is_hand(name) is None or words <= lexicon.PLACEHOLDERS | lexicon.GESTURES


def _is_unclear(name: str, are_poses: bool) -> bool:
    """Of a class that is not named as a hand, beside some that are."""
    words = set(_words(name))
    if is_hand(name) is None:
        return True
    is_open_images_id = name.startswith(("/m/", "/g/"))
    if words & (lexicon.OTHER_THINGS | lexicon.HANDS) or is_open_images_id:
        return False
    is_pose = bool(words & lexicon.GESTURES) or words <= lexicon.MEANINGS.keys() or len(name) == 1
    return are_poses or is_pose or "hand" in name.lower() or not name.isascii()


def is_hand(name: str) -> bool | None:
    """None if it cannot be told: `hand_wave` is one, and `hand_mixer` is not."""
    words = _words(name)
    places = [place for place, word in enumerate(words) if word in lexicon.HANDS]
    if not places:
        return False
    before, noun, after = words[: places[-1]], words[places[-1]], set(words[places[-1] + 1 :])
    if after & lexicon.COMPOUNDS or (
        noun.startswith("hand") and lexicon.NEGATIONS.intersection(before)
    ):
        return False  # but `no_glove` is a bare hand
    return True if after <= lexicon.QUALITIES | lexicon.MEANINGS.keys() else None


def _side_and_owner(name: str) -> dict[str, str]:
    """Nothing for `point_left`, where the word is not about which hand it is."""
    words = _words(name)
    text = " ".join(words)
    is_plain = set(words) <= lexicon.HANDS | lexicon.QUALITIES | lexicon.MEANINGS.keys()
    if not (is_plain or re.search(r"\b(left|right) (hand|glove)", text)):
        return {}
    meanings = {lexicon.MEANINGS[word] for word in words if word in lexicon.MEANINGS}
    return dict(sorted(meanings)) if len(dict(meanings)) == len(meanings) else {}


def _words(name: str) -> list[str]:
    words: list[str] = []
    for word in re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()):
        compound = COMPOUND.fullmatch(word)
        words += filter(None, compound.groups()) if compound else [word]
    return words
