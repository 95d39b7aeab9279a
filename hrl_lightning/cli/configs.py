"""Finds configs by path or by the name of a shipped one."""

import difflib
from pathlib import Path

from hrl_lightning.errors import ConfigError

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def find_config(name: str) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if name.removesuffix(".yaml") in shipped:
        return shipped[name.removesuffix(".yaml")]
    close = difflib.get_close_matches(path.stem, shipped, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The shipped ones are {', '.join(sorted(shipped))}."
    raise ConfigError(f"config: there is no file or shipped config {name!r}. {hint}")
