"""`dmgen build`. It imports the rest of dmgen only once it knows that there is work to do."""

from __future__ import annotations

from pathlib import Path

from dmgen.errors import DmError
from dmgen.project.commands.last_build import BuildResult, LastBuild
from dmgen.project.project import Project

_PROJECT_FOLDERS = ("sites", "sources", "templates", "data", ".dmgen")


def build(project: Project, out: Path) -> BuildResult:
    out = out.resolve()
    if any(out.is_relative_to((project.root / name).resolve()) for name in _PROJECT_FOLDERS):
        raise DmError(f"The site cannot be written into {out}, which is a part of the project itself.")
    last = LastBuild(project, out)
    if outcome := last.result_if_unchanged():
        project.store.trim()
        return outcome

    from dmgen.views.charts import runtime

    runtime.start()

    from dmgen.project.commands.output import MANIFEST, manifest, write_output
    from dmgen.project.publishing import build_result, published_site
    from dmgen.project.run import ProjectRun
    from dmgen.site.plugins import CHARTS_FILE

    with ProjectRun(project) as run:
        site = published_site(run)
        with run.steps.record("write", "site") as step:
            with project.store.lock(f"output {out}"):
                written = write_output(out, site.files)
            step.ran, step.rows = bool(written), len(written)
            step.why = f"{len(written):,} of {len(site.files):,} files changed"
            step.needs = run.steps.unconsumed()
        outcome = build_result(run, site, written)
        run.steps.save_history()
        # Python code may read anything, so no record could show that its result is still the same.
        ran_code = run.host.used_services or (project.root / CHARTS_FILE).is_file()
        if not (ran_code or run.skipped) and (project.options.now or not run.host.used_clock):
            last.save(outcome, run.tables.fingerprints, site.files | {MANIFEST: manifest(site.files)})
    return outcome
