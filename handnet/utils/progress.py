"""Progress bars that leave nothing behind. A log file gets a plain line now and then."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

LINE_SECONDS = 30.0


def open_console(stderr: bool = False) -> Console:
    """A notebook redraws a line as a terminal does, and so needs no widgets for a bar."""
    is_terminal = "ipykernel" in sys.modules or (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, soft_wrap=True, force_terminal=is_terminal, force_jupyter=False)


@contextmanager
def plain_lines(describe: Callable[[], str], console: Console) -> Iterator[None]:
    """From a thread, so that they also come while the work itself has nothing to say."""
    has_ended = threading.Event()

    def report() -> None:
        while not (console.is_terminal or has_ended.wait(LINE_SECONDS)):
            print(describe(), file=console.file, flush=True)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes how much is done."""
    console = open_console(stderr=True)
    with Progress(
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),  # else rich would take lines out of a pipe
    ) as progress:
        task = progress.add_task(description, total=total)
        with plain_lines(lambda: f"{description}: {progress.tasks[0].percentage:.0f}%", console):
            yield lambda done: progress.update(task, completed=done)


def with_progress[T](items: Sequence[T], description: str) -> Iterator[T]:
    with progress_bar(description, len(items)) as show:
        for done, item in enumerate(items):
            show(done)
            yield item
