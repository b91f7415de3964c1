"""The options of every command that reads logs."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auditor.logs.reading import ReadOptions


def _read_options() -> "ReadOptions":
    from auditor.logs.reading import ReadOptions

    return ReadOptions()


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_read_options` in place of its own parameter `reading`."""
    shared = inspect.signature(_read_options).parameters
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "reading"]

    @wraps(command)
    def with_options(**values: Any) -> None:
        command(reading=_read_options(**{name: values.pop(name) for name in shared}), **values)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in [*own, *shared.values()]]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
