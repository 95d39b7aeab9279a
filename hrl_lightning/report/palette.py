"""The colours that pictures and videos share."""

SUBGOAL = "#1f77b4"
_OPTIONS = ("#1f77b4", "#e0701a", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#d454ad", "#149aa8")


def option_colour(option: int) -> str:
    return _OPTIONS[option % len(_OPTIONS)]


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))
