"""A build, in a few lines."""

from __future__ import annotations

from pathlib import Path

from dmgen.errors import pluralize
from dmgen.project.outcome import BuildResult

# A step that takes this long is worth a line of its own.
_SLOW_SECONDS = 1.0
_STEP_WORDING = {"load": ("table", "read"), "query": ("query", "run"), "draw": ("chart", "drawn")}


def build_summary(outcome: BuildResult, out: Path, seconds: float) -> str:
    lines = [f"note: {note}" for note in outcome.notes]
    pages = pluralize(outcome.pages, "page")
    if not any(step["ran"] for step in outcome.steps):
        return "\n".join([*lines, f"{out} is up to date: {pages}, checked in {seconds:.2f} s."])
    work = []
    for kind, (noun, done) in _STEP_WORDING.items():
        ran, reused = (outcome.count_steps(kind, ran=state) for state in (True, False))
        if ran or (reused and kind != "load"):
            work.append(f"{pluralize(ran, noun)} {done}" + (f" ({reused:,} reused)" if reused else ""))
    lines.append(
        f"Built {pages} in {out} in {seconds:.2f} s: {', '.join([*work, f'{outcome.pages_written:,} written'])}."
    )
    slow = [step for step in outcome.steps if step["seconds"] >= _SLOW_SECONDS and step["kind"] != "render"]
    for step in sorted(slow, key=lambda step: -step["seconds"])[:3]:
        lines.append(f"  {step['seconds']:.1f} s  {step['name']}")
    return "\n".join(lines)
