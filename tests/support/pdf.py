"""Prints pages to PDF, and reads them with Poppler's tools."""

import shutil
import subprocess
from itertools import combinations
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

# 12 mm, in points.
MARGIN = 34
_ZOOM = 3
_PAPERS = {"A4": (8.27, 11.69), "Letter": (8.5, 11)}


class Word(NamedTuple):
    """A word on a page, with its box in points."""

    text: str
    page: int
    left: float
    top: float
    right: float
    bottom: float

    @property
    def middle(self):
        return (self.left + self.right) / 2


class Printout:
    """A page as its browser prints it. `words` leaves out the page numbers."""

    def __init__(self, page, paper="A4", landscape=False):
        if not shutil.which("pdftotext"):
            pytest.skip("Poppler is not on PATH")
        # Playwright gives Firefox the size in inches, which it takes for centimetres.
        factor = 2.54 if page.context.browser.browser_type.name == "firefox" else 1
        width, height = (f"{inches * factor}in" for inches in _PAPERS[paper])
        self._pdf = page.pdf(width=width, height=height, landscape=landscape)
        sheets = ElementTree.fromstring(self._run("pdftotext", "-bbox", "-", "-")).findall(".//{*}page")
        self.width, self.height = (float(sheets[0].get(name)) for name in ("width", "height"))
        words = [
            Word(word.text or "", number, *(float(word.get(name)) for name in ("xMin", "yMin", "xMax", "yMax")))
            for number, sheet in enumerate(sheets, 1)
            for word in sheet
        ]
        self.words = [word for word in words if word.top < self.height - MARGIN]
        self.pages = [" ".join(each.split()) for each in self._run("pdftotext", "-raw", "-", "-").decode().split("\f")]
        del self.pages[-1]
        self.text = " ".join(self.pages)

    def word(self, text):
        return next(each for each in self.words if each.text == text)

    def smallest_type(self):
        """The smallest font size, in points, of any text with a letter or a digit."""
        document = ElementTree.fromstring(self._run("pdftohtml", "-xml", "-i", "-stdout", "-zoom", _ZOOM, "-", "x"))
        sizes = {font.get("id"): int(font.get("size")) / _ZOOM for font in document.iter("fontspec")}
        texts = (text for text in document.iter("text") if any(map(str.isalnum, "".join(text.itertext()))))
        return min(sizes[text.get("font")] for text in texts)

    def past_margins(self):
        return [word for word in self.words if word.left < MARGIN - 1 or word.right > self.width - MARGIN + 1]

    def overlaps(self):
        """The pairs of words that cover each other. A word that is drawn twice, for its halo, is no such pair."""
        return [
            (a, b)
            for page in range(1, len(self.pages) + 1)
            for a, b in combinations([word for word in self.words if word.page == page], 2)
            if min(a.right, b.right) - max(a.left, b.left) > 1 and min(a.bottom, b.bottom) - max(a.top, b.top) > 3
            if a.text != b.text
        ]

    def pixels(self, page=1, scale=1):
        """Rows of (red, green, blue), at `scale` pixels to a point."""
        image = self._run("pdftoppm", "-r", 72 * scale, "-f", page, "-l", page, "-")
        _, size, _, values = image.split(b"\n", 3)
        width = int(size.split()[0])
        colours = list(zip(values[::3], values[1::3], values[2::3], strict=True))
        return [colours[start : start + width] for start in range(0, len(colours), width)]

    def _run(self, *command):
        return subprocess.run(list(map(str, command)), input=self._pdf, capture_output=True, check=True).stdout
