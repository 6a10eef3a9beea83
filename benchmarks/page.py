"""Times the overview page of several built sites in Chromium, in turns, and prints the medians.

    python benchmarks/page.py dist/overview ../observable/dist

Each argument is the folder of a page with four charts and a drop-down. Every round starts with an empty cache.
"""

import gzip
import statistics
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from shutil import which

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import served

# A message posted in an animation frame arrives once that frame has been painted.
WATCH = """
window.afterFrame = (then) => requestAnimationFrame(() => {
  const channel = new MessageChannel();
  channel.port1.onmessage = then;
  channel.port2.postMessage(0);
});
new MutationObserver((_, observer) => {
  if (document.querySelectorAll("main svg.marks, main svg[class^=plot]").length < 4) return;
  observer.disconnect();
  afterFrame(() => (window.visibleAt = performance.now()));
}).observe(document, { childList: true, subtree: true });
"""
# From the change to the frame that follows the last change of the page.
FILTER = """async (option) => {
  let end;
  const painted = () => (end = performance.now());
  const observer = new MutationObserver(() => afterFrame(painted));
  observer.observe(document.querySelector("main"), { childList: true, subtree: true, attributes: true });
  const select = document.querySelector("select");
  const start = performance.now();
  select.selectedIndex = option;
  for (const type of ["input", "change"]) select.dispatchEvent(new Event(type, { bubbles: true }));
  await new Promise((resolve) => setTimeout(resolve, 300));
  observer.disconnect();
  return end - start;
}"""
FETCHED = "performance.getEntriesByType('resource').map((each) => [each.name, each.startTime])"
CHANGES = 6
# The least time that one loop takes on the main thread, and in a worker.
LOOP_TIMES = """async () => {
  const loop = () => Math.min(...Array.from({ length: 8 }, () => {
    const start = performance.now();
    let hash = 0;
    for (let i = 0; i < 2e7; i++) hash = Math.imul(hash ^ i, 31);
    self.hash = hash;
    return performance.now() - start;
  }));
  const mainThread = loop();
  const worker = new Worker(URL.createObjectURL(new Blob([`postMessage((${loop})())`])));
  return [mainThread, await new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)))];
}"""


def gzipped_size(root, names):
    return sum(len(gzip.compress((root / name).read_bytes(), 6)) for name in names if (root / name).is_file())


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=which("chromium"))


@contextmanager
def new_tab(browser, throttle=1):
    """A tab with an empty cache, whose main thread Chromium slows down `throttle` times."""
    with browser.new_context(viewport={"width": 1280, "height": 1500}) as context:
        page = context.new_page()
        if throttle > 1:
            context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": throttle})
        yield page


def slowdowns(throttle):
    """How many times throttling really slows down the main thread, and a worker."""
    times = []
    with chromium() as browser:
        for rate in (1, throttle):
            with new_tab(browser, rate) as page:
                times.append(page.evaluate(LOOP_TIMES))
    return [throttled / usual for usual, throttled in zip(*times, strict=True)]


def measure(browser, folder, figures, throttle):
    # A dmgen page finds its assets above its own folder.
    root = folder.parent if (folder.parent / "assets").is_dir() else folder
    path = (folder / "index.html").relative_to(root).as_posix()
    with served(root) as url, new_tab(browser, throttle) as page:
        page.add_init_script(WATCH)
        # Starting the tab's processes is no part of either site's time, nor is the script that Playwright waits with.
        page.goto(url + "missing")
        time.sleep(1)
        page.goto(url + path, wait_until="commit")
        time.sleep(1.5)
        visible = page.wait_for_function("window.visibleAt").json_value()

        def kilobytes(until=float("inf")):
            names = [path, *(name.removeprefix(url) for name, start in page.evaluate(FETCHED) if start < until)]
            return gzipped_size(root, names) / 1000

        figures["visible, ms"].append(visible)
        figures["until visible, KB"].append(kilobytes(visible))
        figures["whole page, KB"].append(kilobytes())
        figures["filter, ms"] += [page.evaluate(FILTER, 1 + change % 4) for change in range(CHANGES)]
        figures["after filtering, KB"].append(kilobytes())


def compare(folders, rounds=7, throttle=1):
    """The medians for each folder, under its key."""
    figures = {key: defaultdict(list) for key in folders}
    with chromium() as browser:
        for _ in range(rounds):
            for key, folder in folders.items():
                measure(browser, folder.resolve(), figures[key], throttle)
    return {key: {name: statistics.median(each) for name, each in found.items()} for key, found in figures.items()}


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for name, found in compare({name: Path(name) for name in sys.argv[1:]}).items():
        print(name, *(f"  {figure}: {value:.1f}" for figure, value in found.items()), sep="\n")
