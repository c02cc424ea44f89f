"""The notice that a model made a dataset's labels. It is a file, so any format can carry it."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from handnet.errors import HandnetError
from handnet.structures import Labeller, Terms
from handnet.utils.files import read_json, write_json

FORMAT_VERSION = 1
NOTICE = "model-labelled.json"


def read_notice(folder: Path) -> Labeller | None:
    if not (path := folder / NOTICE).is_file():
        return None
    match read_json(path):
        case {"format_version": int(version)} if version > FORMAT_VERSION:
            raise HandnetError(f"{path} has format_version {version}; upgrade handnet to read it")
        case {"trained_on": terms, "fills_in": bool(fills_in)}:
            try:
                return Labeller(TypeAdapter(Terms).validate_python(terms), fills_in)
            except ValidationError:
                pass
    raise HandnetError(f"{path} does not say what the labelling model was trained on")


def find_notice(folder: Path) -> Labeller | None:
    """Also below the folders that an archive or its user has put around the dataset."""
    return next(filter(None, (read_notice(path.parent) for path in folder.rglob(NOTICE))), None)


def write_notice(folder: Path, labeller: Labeller | None) -> None:
    if labeller:
        write_json(folder / NOTICE, {"format_version": FORMAT_VERSION} | labeller._asdict())
    else:
        (folder / NOTICE).unlink(missing_ok=True)
