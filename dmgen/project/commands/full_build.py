"""The full build: evaluate the programs, render the site and write it. `build` runs it when something has changed."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

from dmgen.project.commands.last_build import BuildResult, LastBuild
from dmgen.project.commands.output import MANIFEST, manifest, write_output
from dmgen.project.project import Project
from dmgen.project.publishing import published_site
from dmgen.project.run import ProjectRun
from dmgen.site.plugins import CHARTS_FILE


def full_build(project: Project, out: Path, last_build: LastBuild) -> BuildResult:
    with ProjectRun(project) as run:
        site = published_site(run)
        with run.steps.record("write", "site") as step:
            with project.store.lock(f"output {out}"):
                written = write_output(out, site.files)
            step.ran, step.rows = bool(written), len(written)
            step.why = f"{len(written):,} of {len(site.files):,} files changed"
            step.needs = run.steps.unconsumed()
        steps = [
            asdict(step) | {"name": step.title, "seconds": round(step.seconds, 4), "started": round(step.started, 4)}
            for step in sorted(run.steps.finished, key=lambda step: step.started)
        ]
        published = [view._asdict() for view in site.published]
        result = BuildResult(
            len(site.pages), len(set(site.pages) & set(written)), steps, published, site.stored_tables, run.warnings()
        )
        run.steps.save_history()
        # Python code may read anything, so no fingerprint could show that its result is still the same.
        ran_code = run.host.used_services or (project.root / CHARTS_FILE).is_file()
        if not (ran_code or run.skipped) and (project.options.now or not run.host.used_clock):
            last_build.save(result, run.tables.fingerprints, site.files | {MANIFEST: manifest(site.files)})
    return result
