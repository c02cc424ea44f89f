"""The types that settings are made of."""

import difflib
import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the first value must not exceed the second")
    return pair


def _increasing(values: tuple[int, ...]) -> tuple[int, ...]:
    if list(values) != sorted(set(values)):
        raise ValueError("they must increase")
    return values


def _without_credentials(address: str) -> str:
    if re.match(r"s3://([^/]*[:@]|.*\?)", address):
        raise ValueError("an s3:// address takes no credentials; they come from the AWS chain")
    return address


# Strict, so that `true` is not taken for 1.
Whole = Annotated[int, Field(strict=True, ge=0)]
Count = Annotated[int, Field(strict=True, ge=1)]
Positive = Annotated[float, Field(strict=True, gt=0)]
NonNegative = Annotated[float, Field(strict=True, ge=0)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Decay = Annotated[float, Field(strict=True, ge=0, lt=1)]
Overlap = Annotated[float, Field(strict=True, gt=0, le=1)]
Range = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
Thresholds = Annotated[tuple[Overlap, Overlap], AfterValidator(_ordered)]
INCREASING = AfterValidator(_increasing)
Auto = Literal["auto"]
CropSize = Annotated[int, Field(strict=True, ge=32, le=4096, multiple_of=32)]
IMAGE_SIZES = range(32, 4097)
ImageSize = Annotated[int, Field(strict=True, ge=IMAGE_SIZES[0], le=IMAGE_SIZES[-1])]
Text = Annotated[str, Field(min_length=1)]
Address = Annotated[Text, AfterValidator(_without_credentials)]
Mirrors = Address | Annotated[tuple[Address, ...], Field(min_length=1)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
Pattern = Annotated[str, Field(pattern=r"[^./]")]  # of files
Sha256 = Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")]
Label = Annotated[Text, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


def merge(base: Any, change: Any) -> Any:
    """Sections key by key; anything else is replaced."""
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {k: merge(base.get(k), v) if is_section(k, v) else v for k, v in change.items()}


def is_section(key: str, value: Any) -> bool:
    """`rename` is a mapping too, but one value: its keys are users' text."""
    return isinstance(value, dict) and key.rpartition(".")[2] != "rename"


def given_values(section: BaseModel, values: dict[str, Any]) -> dict[str, Any]:
    """Of its dump, without what was left to the defaults."""
    return {
        key: given_values(own, value)
        if isinstance(own := getattr(section, key), BaseModel)
        else value
        for key, value in values.items()
        if key in section.model_fields_set
    }


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        known = cls.model_fields
        for key in values if isinstance(values, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key), known, n=1)
                raise UnknownKeyError(str(key), close[0] if close else None)
        return values


class UnknownKeyError(ValueError):
    def __init__(self, key: str, suggestion: str | None) -> None:
        super().__init__(
            "no such setting" + (f"; did you mean {suggestion}?" if suggestion else "")
        )
        self.key = key


class DetectorSettings(Section):
    """What every architecture has. Each adds its own keys, and gives its `NAME`."""

    NAME: ClassVar[str]

    backbone: Text = "mobilenetv3_large_100.ra_in1k"
    pretrained: bool = True
    channels: Count = 64
    head_width: Count = 256


class TwoStageSettings(DetectorSettings):
    pyramid: bool = True
    scores: Literal["presence", "overlap"] = "presence"
    anchor_scales: Count = 3
    anchor_ratios: tuple[Positive, ...] = Field((0.5, 1.0, 2.0), min_length=1)
    region_size: Count = 7
    region_samples: Count = 2
