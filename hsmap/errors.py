"""Refusals and notices."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class HsmapError(Exception):
    """A refusal. Its message names the file, the cause and the fix."""


class Interrupted(HsmapError):
    """Work that was stopped from outside, and can be taken up again."""


class HsmapWarning(UserWarning):
    """Something that hsmap did or left out, which the user should know of."""


_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


@contextmanager
def recorded_notices() -> Iterator[list[str]]:
    """Yield a list that collects the notices given meanwhile, for a report. They are still shown, once each."""
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


def notice(message: str) -> None:
    if (heard := _heard.get()) is not None:
        if message in heard:
            return
        heard.append(message)
    warnings.warn(message, HsmapWarning, stacklevel=2)


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put a file's name before the refusals of code that does not know it."""
    try:
        yield
    except HsmapError as error:
        raise HsmapError(f"{subject}: {error}") from None


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def choices(name: str, known: Iterable[object]) -> str:
    """A sentence that points from a wrong name to the right ones."""
    spelling = {str(item).casefold(): str(item) for item in known}
    close = difflib.get_close_matches(name.casefold(), spelling, n=1, cutoff=0.75)
    if close:
        return f"Did you mean '{spelling[close[0]]}'?"
    return f"Choose from {listed(spelling.values(), 10)}." if spelling else "There are none."
