"""Times the editor's error bar: from a click on Save to the error on screen, beside a bare parse of the same text.

    python benchmarks/editor.py

The target is twice the parse plus 30 ms. Each figure is a median. The table is synthetic.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from shutil import which

from playwright.sync_api import sync_playwright

from dmgen.errors import SourceText
from dmgen.language.syntax.parser import Parser

SAVES = 11
LINE = "v{0} = t |> Where(:score > {0}) |> Group(:ship, n = Count())\n"
ERRORS = {"syntax": "x = (1 +* {0})", "column": "print Sum(t:scor{0})"}
# Milliseconds until the bar names this line.
SAVE = """([text, line]) => new Promise((resolve) => {
  const [field, bar] = ["textarea", "[role=alert]"].map((each) => document.querySelector(each));
  field.value = text;
  const start = performance.now();
  new MutationObserver(() => bar.innerText.includes(`Line ${line}`) && resolve(performance.now() - start))
    .observe(bar, { childList: true });
  document.getElementById("save").click();
})"""


def measure(page, lines, error):
    parser, bars, parses = Parser(), [], []
    for turn in range(SAVES):
        text = 't = Table("S.t")\n' + "".join(map(LINE.format, range(lines))) + "\n" * turn + error.format(turn)
        start = time.perf_counter()
        parser.parse(SourceText("a.dm", text))
        parses.append((time.perf_counter() - start) * 1000)
        bars.append(page.evaluate(SAVE, [text, text.count("\n") + 1]))
        time.sleep(0.7)
    return statistics.median(bars), statistics.median(parses)


def main(root):
    (root / "sources/S").mkdir(parents=True)
    (root / "sources/S/t.csv").write_text("ship,score\n" + "".join(f"s{n % 50},{n}\n" for n in range(1_000_000)))
    (root / "sites").mkdir()
    (root / "sites/a.dm").write_text('print Count(Table("S.t"))')
    command = [sys.executable, "-m", "dmgen", "serve", "--watch", "--port", "0", "-C", root]
    environment = os.environ | {"DMGEN_TOKEN": "key"}
    with (root / "log").open("w") as log, subprocess.Popen(command, stderr=log, env=environment) as server:
        try:
            while not (found := re.search(r"http://[\d.:]+", (root / "log").read_text())):
                time.sleep(0.1)
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=which("chromium")).new_page()
                page.goto(f"{found[0]}/-/edit/a?token=key")
                for lines in (20, 300):
                    for kind, error in ERRORS.items():
                        bar, parse = measure(page, lines, error)
                        target = 2 * parse + 30
                        figures = f"bar {bar:.0f} ms, parse {parse:.0f} ms, {bar / target:.2f} of the target"
                        print(f"{lines} lines, {kind} error: {figures}", flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
