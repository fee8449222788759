"""Keeps a limit that was chosen for a small model from binding a strong one."""

from typing import Any, TypeVar

from attrs import fields_dict

T = TypeVar("T")


def unless_default(component: Any, option: str, otherwise: T) -> int | T:
    """For a full form: the component's limit `option` if the config has changed it, and else `otherwise`."""
    value: int = getattr(component, option)
    return otherwise if value == fields_dict(type(component))[option].default else value
