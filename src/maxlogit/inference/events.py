"""Which of two labels is the event. This module imports nothing heavy."""

from collections.abc import Sequence
from typing import Any

EVENT_PAIRS = (
    ("yes", "no"),
    ("true", "false"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("success", "failure"),
    ("pass", "fail"),
    ("present", "absent"),
    ("event", "censored"),
    ("dead", "alive"),
    ("died", "survived"),
    ("malignant", "benign"),
    ("default", "paid"),
    ("spam", "ham"),
    ("churn", "stay"),
    ("y", "n"),
    ("t", "f"),
    ("+", "-"),
    ("是", "否"),
    ("有", "无"),
    ("真", "假"),
    ("阳性", "阴性"),
    ("阳", "阴"),
    ("成功", "失败"),
    ("死亡", "存活"),
    ("恶性", "良性"),
    ("坏客户", "好客户"),
    ("流失", "留存"),
    ("陽性", "陰性"),
    ("有", "無"),
)
"""The event, and its opposite. Letter case and surrounding spaces do not matter."""

_BASELINES = (
    "control",
    "normal",
    "healthy",
    "legit",
    "legitimate",
    "对照",
    "对照组",
    "正常",
    "健康",
)
_NEGATIONS = ("no", "non", "not", "不", "未", "非", "无")


def choose_event(
    labels: Sequence[Any], event: Any = None, declared: bool = False
) -> tuple[int, str]:
    """Return the event's place among two labels, and the reason for it in a few words.

    `declared` says that the labels stand in the order of a categorical's levels.
    """
    if event is not None:
        return place_of(event, labels, "event"), "as asked"
    if declared:
        return 1, "the last declared level"
    keys = [str(label).strip().casefold() for label in labels]
    for place in (1, 0):
        own, other = keys[place], keys[1 - place]
        negated = other.endswith(own) and other.removesuffix(own).rstrip(" -_") in _NEGATIONS
        if negated or (own, other) in EVENT_PAIRS:
            return place, "the usual one of this pair"
    if sum(others := [key not in _BASELINES for key in keys]) == 1:
        return others.index(True), "the usual one of this pair"
    return int(labels[1] > labels[0]), "the last in sorted order"


def place_of(label: Any, labels: Sequence[Any], option: str) -> int:
    if label not in labels:
        raise ValueError(f"{option}={label!r} is not a class of the response: {list(labels)}.")
    return list(labels).index(label)
