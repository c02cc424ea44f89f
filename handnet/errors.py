"""Failures that the user can put right, and how commands report them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class HandnetError(Exception):
    """Its message names the cause and, where there is one, the remedy."""


def one_line(error: Exception) -> str:
    """For a message that quotes a library's, which may have several."""
    return " ".join(str(error).split())


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End a command with a message in place of a traceback."""
    try:
        yield
    except (HandnetError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
