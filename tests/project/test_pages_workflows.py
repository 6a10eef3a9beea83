"""Hidden folders of sites/_static/ reach GitHub Pages."""

import pytest
import yaml
from support.paths import REPOSITORY

WORKFLOWS = [
    ".github/workflows/pages.yml",
    "dmgen/project/scaffold/starter_files/pages.yml",
    "dmgen/automation/workflow.yml",
]


def test_a_build_copies_a_hidden_folder(build):
    site = build("1", {"sites/_static/.well-known/security.txt": "Contact: a"})
    assert (site / ".well-known/security.txt").read_text() == "Contact: a"


@pytest.mark.parametrize("path", WORKFLOWS)
def test_each_workflow_uploads_hidden_files(path):
    jobs = yaml.safe_load((REPOSITORY / path).read_text(encoding="utf-8"))["jobs"].values()
    [upload] = [step for job in jobs for step in job["steps"] if "upload-pages-artifact" in step.get("uses", "")]
    # The action has had this input since version 5.
    assert int(upload["uses"].partition("@v")[2]) >= 5 and upload["with"]["include-hidden-files"] is True
