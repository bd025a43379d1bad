"""The one error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that Monro cannot use. The message says where the fault is, and how to mend it."""


class ModelWarning(UserWarning):
    """A model was loaded, but its results should not be trusted."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file's name, in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
