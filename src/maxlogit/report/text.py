"""Names and numbers as a reader sees them."""

import math


def printable(value: object, most: int = 200) -> str:
    """Return a short text whose control characters are spelt out."""
    text = str(value)
    if len(text) > most:  # a level's name is at the end
        text = text[: most // 2] + "…" + text[-((most - 1) // 2) :]
    return "".join(c if c.isprintable() or c == "\u3000" else repr(c)[1:-1] for c in text)


def number(value: float, digits: int = 3) -> str:
    """Round to significant digits, but never within the whole part. NaN is a dash."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value == 0:
        text = "0"
    elif 1e-4 <= abs(value) < 1e7:
        decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
        text = f"{value:,.{decimals}f}"
    else:
        text = f"{value:.{digits - 1}e}"
    return text.replace("-", "−")


def ratio(value: float) -> str:
    """Keep enough digits to tell an odds ratio from one."""
    if not 0 < abs(value - 1) < 0.1:
        return number(value)
    return f"{value:.{min(8, 1 - math.floor(math.log10(abs(value - 1))))}f}"


def count(value: float) -> str:
    """Show a total of weights, which is usually whole."""
    return f"{value:,.0f}" if value == round(value) else number(value)
