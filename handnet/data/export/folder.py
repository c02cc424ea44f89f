"""An export's folder: a new export takes the place of the last one, and of nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handnet.data.ingest.convert import refuse_writing_into
from handnet.errors import HandnetError
from handnet.utils.files import list_files, read_json, replacing_in, write_json
from handnet.utils.outputs import Outputs

# Receipts know only their own job's files. This also names those that `--replace` may remove.
MANIFEST = ".handnet-export"
# Of every format. A stranger's file in one would become part of the dataset.
DATA_FOLDERS = ("images", "labels", "annotations", "jpegimages", "imagesets")


class ExportFolder:
    def __init__(self, root: Path, outputs: Outputs) -> None:
        """Refuses one that is not ours to write, before any work."""
        self.root, self.outputs = root, outputs
        self._earlier_files()

    def refuse_overlap(self, source: Path) -> None:
        refuse_writing_into(source, self.root)
        if self._is_data(source.resolve(), self.root.resolve()):
            raise HandnetError(
                f"writing to {self.root} would replace {source}; choose another folder"
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields a draft. The earlier export goes only when that is whole."""
        with replacing_in(self.root) as draft:
            yield draft
            names = [path.relative_to(draft).as_posix() for path in list_files(draft)]
            write_json(draft / MANIFEST, names)
            earlier = self._earlier_files()  # again: somebody may have edited one meanwhile
            for path in {self.root / name for name in names}.difference(earlier):
                if path.is_dir():
                    raise HandnetError(f"{path} is a folder; remove it, or write elsewhere")
                self.outputs.claim(path)
            self._remove(earlier)
            (draft / MANIFEST).replace(self.root / MANIFEST)
        for name in names:
            self.outputs.record(self.root / name)

    def _earlier_files(self) -> list[Path]:
        manifest, earlier = self.root / MANIFEST, []
        listed = set(read_json(manifest)) if manifest.exists() else set()
        for path in list_files(self.root) if self.root.exists() else ():
            if path.relative_to(self.root).as_posix() in listed:
                # `claim` passes an empty file, but emptying a YOLO label file is an edit.
                if not (self.outputs.replace or self.outputs.is_own(path)):
                    raise HandnetError(
                        f"{path} has been edited, or was exported from another source. "
                        "Choose another folder, or pass --replace."
                    )
                earlier.append(path)
            elif self._is_data(path, self.root):
                raise HandnetError(
                    f"{path} is not from an earlier export; move it, or choose another folder"
                )
        return earlier

    def _remove(self, files: list[Path]) -> None:
        for path in files:
            path.unlink()
        folders = {folder for path in files for folder in path.relative_to(self.root).parents[:-1]}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # it holds something else too
                (self.root / folder).rmdir()

    @staticmethod
    def _is_data(path: Path, root: Path) -> bool:
        return root in path.parents and path.relative_to(root).parts[0].lower() in DATA_FOLDERS
