"""The page as headless Chromium lays it out."""

import json
import os
import re
import shutil
import subprocess

import pytest

import maxlogit as ml

# Counts the plots' texts that a browser draws empty, or outside their picture.
_PROBE = """<script>
const texts = [...document.querySelectorAll("svg text")];
const astray = texts.filter(text => {
  const box = text.getBoundingClientRect(), frame = text.closest("svg").getBoundingClientRect();
  return !box.width || box.left < frame.left - 2 || box.right > frame.right + 2;
});
const page = document.documentElement;
document.title = JSON.stringify({
  texts: texts.map(text => text.textContent),
  astray: astray.map(text => text.textContent),
  overflows: page.scrollWidth > page.clientWidth,
});
</script>"""


@pytest.fixture
def browse(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update --window-size=1100,900"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"  # Chromium will not start as root otherwise

    def run(path):
        # The report forbids scripts, so the probe goes into a copy without that policy.
        html = re.sub("<meta http-equiv[^>]*>", "", path.read_text(encoding="utf-8"))
        (copy := tmp_path / "probed.html").write_text(html + _PROBE, encoding="utf-8")
        command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
        dom = subprocess.run(
            [*command, copy.as_uri()], capture_output=True, check=True, timeout=120
        ).stdout.decode()
        return json.loads(re.search("<title>(.*)</title>", dom)[1])

    return run


def test_chinese_labels_are_text_that_fits_with_no_font_for_matplotlib(
    browse, page_of, melons, monkeypatch
):
    monkeypatch.setattr("maxlogit.report.plots.style._chinese_fonts", list)
    X, y = melons
    X = X.rename(columns={"含糖率": "成熟以后测得的西瓜含糖率"})
    seen = browse(page_of(ml.LogisticRegression().fit(X, y), training=(X, y)).path)
    assert {*X.columns, "是", "否"} <= set(seen["texts"])
    assert seen["astray"] == []
    assert not seen["overflows"]
