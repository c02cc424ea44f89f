"""A folder on a disk or in S3, whose files appear whole or not at all."""

import io
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Self

from handnet.utils.files import replacing

S3_SCHEME = "s3://"
OWNER_VARIABLE = "HANDNET_OWNER"  # names a user's part of shared storage


@dataclass(frozen=True)
class Folder(ABC):
    """Failures are `OSError`s, and a missing file is a `FileNotFoundError`."""

    address: str

    @staticmethod
    def at(address: str | Path) -> "Folder":
        if str(address).startswith(S3_SCHEME):
            return S3Folder(str(address).rstrip("/"))
        return DiskFolder(str(Path(address).resolve()))

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.address}/{name}")

    def __str__(self) -> str:
        return self.address

    @abstractmethod
    def names(self) -> list[str]:
        """The relative path of every file below, sorted."""

    @abstractmethod
    def get(self, name: str, target: IO[bytes]) -> None: ...

    @abstractmethod
    def put(self, name: str, source: IO[bytes]) -> None: ...

    @abstractmethod
    def remove(self, name: str) -> None: ...

    def read(self, name: str) -> bytes:
        content = io.BytesIO()
        self.get(name, content)
        return content.getvalue()

    def write(self, name: str, content: bytes) -> None:
        self.put(name, io.BytesIO(content))

    def upload(self, source: Path) -> None:
        for name in Folder.at(source).names():
            with (source / name).open("rb") as file:
                self.put(name, file)

    def download(self, target: Path) -> None:
        for name in self.names():
            Folder.at(target).write(name, self.read(name))

    def clear(self) -> None:
        for name in self.names():
            self.remove(name)


class DiskFolder(Folder):
    def names(self) -> list[str]:
        files = (path for path in Path(self.address).rglob("*") if path.is_file())
        return sorted(path.relative_to(self.address).as_posix() for path in files)

    def get(self, name: str, target: IO[bytes]) -> None:
        with Path(self.address, name).open("rb") as file:
            shutil.copyfileobj(file, target)

    def put(self, name: str, source: IO[bytes]) -> None:
        with replacing(Path(self.address, name)) as draft, draft.open("wb") as file:
            shutil.copyfileobj(source, file)
            file.flush()
            os.fsync(file.fileno())

    def remove(self, name: str) -> None:
        Path(self.address, name).unlink(missing_ok=True)

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.address)


class S3Folder(Folder):
    def names(self) -> list[str]:
        with self._access("") as (client, bucket, prefix):
            pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
            keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
        return sorted(key.removeprefix(prefix) for key in keys if not key.endswith("/"))

    def get(self, name: str, target: IO[bytes]) -> None:
        with self._access(name) as (client, bucket, key):
            client.download_fileobj(bucket, key, target)

    def put(self, name: str, source: IO[bytes]) -> None:
        with self._access(name) as (client, bucket, key):
            client.upload_fileobj(source, bucket, key)

    def remove(self, name: str) -> None:
        with self._access(name) as (client, bucket, key):
            client.delete_object(Bucket=bucket, Key=key)

    @contextmanager
    def _access(self, name: str) -> Iterator[tuple[Any, str, str]]:
        from botocore.exceptions import BotoCoreError, ClientError

        address = f"{self.address}/{name}"
        try:
            bucket, _, key = address.removeprefix(S3_SCHEME).partition("/")
            yield _s3_client(), bucket, key
        except (BotoCoreError, ClientError) as error:
            is_missing = isinstance(error, ClientError) and error.response["Error"]["Code"] == "404"
            raise (FileNotFoundError if is_missing else OSError)(f"{address}: {error}") from None


@cache
def _s3_client() -> Any:
    import boto3  # training on a disk does without it

    return boto3.Session().client("s3")


os.register_at_fork(after_in_child=_s3_client.cache_clear)  # or both would use its sockets
