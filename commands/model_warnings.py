"""Warnings on standard error about a model that a command loads or fits."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from monro.model.errors import ModelWarning


@contextmanager
def report_model_warnings() -> Iterator[None]:
    """Print each `ModelWarning` as a plain line, without its source location."""
    with warnings.catch_warnings(action="always", category=ModelWarning):
        show_default = warnings.showwarning

        def show_warning(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
            if category is ModelWarning:
                print_warnings(str(message))
            else:
                show_default(message, category, *args, **kwargs)

        warnings.showwarning = show_warning
        yield


def print_warnings(*messages: str | None) -> None:
    for message in filter(None, messages):
        print(message, file=sys.stderr)
