from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure


class Page(HTMLParser):
    """A written report, parsed."""

    def __init__(self, path):
        super().__init__()
        self.path, self.tags, self.attributes, self.texts = path, [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = "\n".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if data.strip() and self.tags[-1] != "style":
            self.texts.append(data.strip())

    def after(self, label, count=1):
        """Return the text that follows a label: a fact's value, or a table row's cells."""
        place = len(self.texts) - self.texts[::-1].index(label)
        return self.texts[place] if count == 1 else self.texts[place : place + count]

    def figure(self, label):
        return float(self.texts[self.texts.index(label) + 1].rstrip("%"))


@pytest.fixture
def page_of(tmp_path):
    def write(model, **options):
        model.report(tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


@pytest.fixture
def undrawn(monkeypatch):
    """Skip the drawing, which takes most of a report's time, where only figures are checked."""
    monkeypatch.setattr("maxlogit.report.page._svg", lambda plot: "")


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def loans(rng):
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, 300),
            "debt": rng.normal(size=300),
            "region": rng.choice(["north", "south", "west"], 300),
        }
    )
    score = 1.5 * X["debt"] + (X["region"] == "west")
    return X, np.where(score + rng.logistic(size=300) > 1, "late", "fine")


@pytest.fixture
def melons():
    table = pd.read_csv(Path(__file__).parents[2] / "examples" / "watermelon_3.0a.csv")
    return table[["密度", "含糖率"]], table["好瓜"]
