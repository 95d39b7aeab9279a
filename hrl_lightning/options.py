"""Option types, and the check that holds constructors to their annotations."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import Annotated, Any

import pydantic
from pydantic import BeforeValidator, ConfigDict, Field
from pydantic_core import to_jsonable_python

from hrl_lightning.errors import ConfigError


def _number(value: Any) -> Any:
    """Read `1e6` and `1_000_000` as numbers, and `true` as a mistake."""
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return float(value) if isinstance(value, str) else value


Count = Annotated[int, Field(ge=0), BeforeValidator(_number)]
PositiveCount = Annotated[int, Field(gt=0), BeforeValidator(_number)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
PositiveFraction = Annotated[Fraction, Field(gt=0)]

_STRICT = ConfigDict(extra="forbid", revalidate_instances="always", arbitrary_types_allowed=True)


def _explain(name: str, error: pydantic.ValidationError) -> str:
    fault = error.errors()[0]
    keys = [str(key) for key in fault["loc"][1:] if "[" not in str(key)]  # The others name a union's members.
    option = ".".join(["model", name, *keys])
    reason = "no such option" if "unexpected" in fault["type"] else fault["msg"].removeprefix("Value error, ")
    return f"{option}: {reason[0].lower()}{reason[1:]}, got {fault['input']!r}."


def recorded(init: Callable[..., None]) -> Callable[..., None]:
    """Check a constructor's arguments, and keep in `self.options` the plain values that would repeat the call."""
    signature = inspect.signature(init, eval_str=True)
    named = [p for p in list(signature.parameters.values())[1:] if p.kind is not p.VAR_KEYWORD]
    forwards = len(named) < len(signature.parameters) - 1

    @functools.cache
    def adapter(name: str) -> pydantic.TypeAdapter[Any]:
        hint = signature.parameters[name].annotation
        # In a tuple, so that nested dataclasses take this config too.
        wrapped: Any = GenericAlias(tuple, Any if hint is signature.empty else hint)
        return pydantic.TypeAdapter(wrapped, config=_STRICT)

    def check(name: str, value: Any) -> Any:
        try:
            return adapter(name).validate_python((value,))[0]
        except pydantic.ValidationError as error:
            raise ConfigError(_explain(name, error)) from None

    @functools.wraps(init)
    def checked_init(self: Any, *args: Any, **kwargs: Any) -> None:
        call = signature.bind(self, *args, **kwargs)
        given = set(call.arguments) | set(kwargs)
        call.apply_defaults()
        own = {p.name: check(p.name, call.arguments[p.name]) for p in named}
        call.arguments.update(own)
        init(*call.args, **call.kwargs)
        # A parent's option is the caller's to set only if this class passes it through untouched.
        pinned: set[str] = getattr(self, "_given", set()) - given
        inherited = {k: v for k, v in getattr(self, "options", {}).items() if forwards and k not in pinned}
        self.options, self._given = inherited | to_jsonable_python(own), given | pinned

    return checked_init


def option_names(owner: Any) -> list[str]:
    """The dotted names of a class's options, its parents' included."""
    if dataclasses.is_dataclass(owner):
        hints = {field.name: field.type for field in dataclasses.fields(owner)}
    else:
        inits = [vars(each)["__init__"] for each in reversed(owner.__mro__) if "__init__" in vars(each)]
        hints = {k: v for init in inits if hasattr(init, "__wrapped__") for k, v in init.__annotations__.items()}
    groups = {name: option_names(hint) for name, hint in hints.items() if dataclasses.is_dataclass(hint)}
    return [*hints.keys() - {"kwargs", "return"}, *(f"{name}.{each}" for name in groups for each in groups[name])]


def check_dims(dims: list[int], size: int, option: str) -> None:
    if any(dim >= size for dim in dims) or len(set(dims)) < len(dims):
        raise ConfigError(f"model.{option}: expected distinct dimensions from 0 to {size - 1}, got {dims}.")


def flatten(options: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested options under their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in options.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The old and new values of the options that differ, by dotted name."""
    old, new = flatten(old), flatten(new)
    return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
