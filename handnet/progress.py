"""Progress bars that leave nothing behind, and nothing at all in a log file."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes how much is done."""
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),  # else rich would take lines out of a pipe
    ) as progress:
        task = progress.add_task(description, total=total)
        yield lambda done: progress.update(task, completed=done)


def with_progress(items: Sequence[T], description: str) -> Iterator[T]:
    with progress_bar(description, len(items)) as show:
        for done, item in enumerate(items):
            show(done)
            yield item
