"""Finding a rescue or a treatment: one of ours by its name, or anyone's as `module:function`."""

import pkgutil
from collections.abc import Mapping
from typing import TypeVar, cast

from auditor.core.errors import InputError, require

_Plugin = TypeVar("_Plugin")


def find_plugin(setting: str, name: str, ours: Mapping[str, _Plugin]) -> _Plugin:
    if name in ours:
        return ours[name]
    require(":" in name, f"settings: {setting}: choose from {', '.join(ours)}, or give module:function")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"settings: {setting}: can't import {name} ({error}); is it on PYTHONPATH?") from error
    require(callable(found), f"settings: {setting}: {name} is not a function")
    return cast(_Plugin, found)
