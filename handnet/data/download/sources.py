"""What a `source` names: an address, an archive, a folder or a generated dataset."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from handnet.data.download import http
from handnet.data.download.archives import BadArchiveError, path_inside, unpack
from handnet.data.download.copying import copy_folder
from handnet.data.download.locations import is_remote, local_path, without_secrets
from handnet.data.synthetic.datasets import WRITERS
from handnet.errors import HandnetError
from handnet.utils.files import digest_json, digest_path, replacing
from handnet.utils.progress import with_progress
from handnet.utils.storage import S3_SCHEME, Folder


def fetch(
    sources: Sequence[str],
    folder: Path,
    downloads: Path,
    sha256: str | None = None,
    setting: str = "SOURCE",
    stand_in: str | None = None,
    copy: Callable[[Path, Path], None] = copy_folder,
) -> None:
    """Fill a new folder from the first of the mirrors that works. `downloads` keeps archives.

    `stand_in` is the path that would be used in their place, if there is such a one.
    """
    problems = []
    for source in sorted(sources, key=lambda s: not _kept(s, downloads, sha256).exists()):
        folder.mkdir(parents=True)
        try:
            _fetch_one(source, folder, downloads, sha256, copy)
            return
        except (BadArchiveError, http.TransferError) as problem:
            problems.append(f"\n  {without_secrets(source)}: {problem}")
            shutil.rmtree(folder)
    name = Path(without_secrets(sources[0])).name
    remedy = stand_in or f"data/{name} and set {setting} to data/{name}"
    raise HandnetError(
        f"could not get the dataset:{''.join(problems)}\n"
        f"Get the archive by hand, save it as {remedy}."
    )


@contextmanager
def opened(source: str) -> Iterator[Path]:
    """A folder with the source's files, for the length of one command."""
    if (path := local_path(source)) and path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        fetch([source], Path(scratch, "files"), downloads=Path(scratch))
        yield Path(scratch, "files")


def _fetch_one(
    source: str,
    folder: Path,
    downloads: Path,
    sha256: str | None,
    copy: Callable[[Path, Path], None],
) -> None:
    kept = _kept(source, downloads, sha256)
    if path := local_path(source):
        if not path.exists():
            raise HandnetError(f"there is no file or folder {path}")
        if path.is_file():
            return _unpack_checked(path, folder, sha256)
        _refuse_checksum(sha256)
        copy(path, folder)
    elif not is_remote(source):
        _refuse_checksum(sha256)
        WRITERS[source](folder)
    elif source.startswith(S3_SCHEME) and not kept.exists() and (names := _list_s3(source)):
        _refuse_checksum(sha256)
        for name in with_progress(names, "Downloading"):
            if target := path_inside(folder, name):
                _download_s3(f"{source.rstrip('/')}/{name}", target)
    else:
        _download_and_unpack(source, kept, folder, sha256)


def _list_s3(address: str) -> list[str]:
    with suppress(OSError):  # the right to read one object does not include the right to list
        return Folder.at(address).names()
    return []


def _download_s3(address: str, target: Path) -> None:
    parent, _, name = address.rpartition("/")
    try:
        with replacing(target) as draft, draft.open("wb") as file:
            Folder.at(parent).get(name, file)
    except OSError as error:
        raise http.TransferError(str(error).removeprefix(f"{address}: ")) from error


def _download_and_unpack(url: str, archive: Path, folder: Path, sha256: str | None) -> None:
    with FileLock(archive.with_suffix(".lock")):  # parallel experiments share the downloads
        if not archive.exists():
            print(f"Downloading {without_secrets(url)}")
            (_download_s3 if url.startswith(S3_SCHEME) else http.download)(url, archive)
        try:
            _unpack_checked(archive, folder, sha256)
        except BadArchiveError:
            archive.unlink()
            raise


def _unpack_checked(archive: Path, folder: Path, sha256: str | None) -> None:
    if sha256 and (actual := digest_path(archive)) != sha256.lower():
        raise BadArchiveError(f"its sha256 is {actual}, not the {sha256} that is set")
    unpack(archive, folder)


def _refuse_checksum(sha256: str | None) -> None:
    if sha256:
        raise HandnetError("sha256 is set, but the source is no archive; set sha256 to null")


def _kept(source: str, downloads: Path, sha256: str | None) -> Path:
    return downloads / digest_json([source, sha256])[:16]
