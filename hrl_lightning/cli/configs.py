"""Finds configs by path or by the name of a shipped one."""

from pathlib import Path

import yaml

from hrl_lightning.errors import ConfigError, suggestion

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def find_config(name: str) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if name.removesuffix(".yaml") in shipped:
        return shipped[name.removesuffix(".yaml")]
    hint = suggestion(path.stem, shipped) or f" The shipped ones are {', '.join(sorted(shipped))}."
    raise ConfigError(f"config: there is no file or shipped config {name!r}.{hint}")


def read_config(path: Path) -> str:
    """The text of a config, checked here so that an error can name the file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        is_mapping = isinstance(yaml.safe_load(text), dict)
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise ConfigError(f"config: cannot read {path} as YAML in UTF-8: {reason}") from error
    if not is_mapping:
        raise ConfigError(f"config: {path} holds no options. Start from a file in configs/.")
    return yaml.serialize_all(yaml.compose_all(text))  # In ASCII, since jsonargparse first tries it as a path.
