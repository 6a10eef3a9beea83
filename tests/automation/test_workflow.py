"""The workflow's own shell steps run here, with a folder and a stand-in for `gh` in place of GitHub's artifacts."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from support.paths import REPOSITORY

KEY = "a long and random enough text"
GH = """#!/bin/sh
for last; do :; done
case "$*" in
  *PUT*) echo "$last" > "$ARTIFACTS/enabled" ;;
  *DELETE*) rm "$ARTIFACTS/${last##*/}".* ;;
  */zip) id=${last%/zip}; id=$ARTIFACTS/${id##*/}; ! grep -q '"expired": true' "$id.json" && cat "$id.zip" ;;
  *) [ -d "$ARTIFACTS" ] || exit 1; echo '{"artifacts": []}'; cat "$ARTIFACTS"/*.json 2>/dev/null || true ;;
esac
"""


@pytest.fixture
def workflow(alerts):
    alerts.program('trigger "New" on new orders by :id { Notify("ops", "New", "{$New:item}.") }')
    assert "DMGEN_DATA_KEY, OPS_URL" in alerts.run("auto", "--workflow").err
    return alerts.root / ".github/workflows/auto.yml"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_it_is_valid_with_and_without_secrets(workflow, alerts):
    assert "OPS_URL: ${{ secrets.OPS_URL }}" in workflow.read_text()
    subprocess.run(["actionlint", workflow], check=True)
    assert "is there already" in alerts.error("auto", "--workflow")
    workflow.unlink()
    alerts.write("dmgen.toml", "")
    alerts.run("auto", "--workflow")
    subprocess.run(["actionlint", workflow], check=True)


class GitHub:
    """Runs the steps of the workflow in a project, and holds its artifacts."""

    def __init__(self, workflow, project, folder):
        steps = yaml.safe_load(workflow.read_text())["jobs"]["auto"]["steps"]
        self.scripts = {step.get("id"): step.get("run") for step in steps}
        self.project, self.artifacts, self.runner, self.runs = project, folder / "artifacts", folder / "runner", 0
        self.artifacts.mkdir()
        project.write("bin/gh", GH).chmod(0o755)
        path = os.pathsep.join([str(project.root / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {"PATH": path, "ARTIFACTS": self.artifacts, "RUNNER_TEMP": self.runner, "GNUPGHOME": folder}
        self.env |= {"KEY": KEY, "RESTART": "", "GITHUB_REPOSITORY": "team/site", "GITHUB_REF_NAME": "main"}

    def step(self, name, **changes):
        command = ["bash", "-eo", "pipefail", "-c", self.scripts[name]]
        env = self.env | {"GITHUB_RUN_NUMBER": str(self.runs)} | changes
        return subprocess.run(command, cwd=self.project.root, env=env, capture_output=True, text=True)

    def upload(self, id_, content, head_repository=1):
        origin = {"repository_id": 1, "head_repository_id": head_repository, "head_branch": "main"}
        artifact = {"id": id_, "created_at": f"2024-01-0{id_}", "expired": False, "workflow_run": origin}
        (self.artifacts / f"{id_}.json").write_text(json.dumps({"artifacts": [artifact]}))
        with zipfile.ZipFile(self.artifacts / f"{id_}.zip", "w") as archive:
            archive.writestr("data.gpg", content)

    def restore(self, checked_out=None, **changes):
        """Starts a run on a fresh machine."""
        self.runs += 1
        for folder in (self.runner, self.project.root / "data"):
            shutil.rmtree(folder, ignore_errors=True)
        self.runner.mkdir()
        for name, text in (checked_out or {}).items():
            self.project.write(name, text)
        return self.step("restore", **changes)

    def run(self, **changes):
        restored = self.restore(**changes)
        assert restored.returncode == 0, restored
        self.project.auto()
        assert self.step("encrypt", **changes).returncode == 0
        self.upload(self.runs, (self.runner / "data.gpg").read_bytes())
        assert self.step("prune").returncode == 0


@pytest.fixture
def github(workflow, alerts, tmp_path):
    if not all(map(shutil.which, ("bash", "gpg", "jq"))):
        pytest.skip("bash, gpg or jq is not on PATH")
    yield GitHub(workflow, alerts, tmp_path)
    subprocess.run(["gpgconf", "--homedir", tmp_path, "--kill", "gpg-agent"])


@pytest.mark.slow
def test_data_lasts_between_runs_and_is_never_stored_in_the_clear(github, alerts, hook, tmp_path):
    github.upload(9, "from a fork", head_repository=2)
    for number in range(1, 5):
        alerts.orders(*(f"{each},item{each}" for each in range(number)))
        github.run()
        assert b"SQLite" not in (github.runner / "data.gpg").read_bytes()
    assert [body for _, body in hook.take()] == ["item1.", "item2.", "item3."]
    assert sorted(each.stem for each in github.artifacts.glob("*.zip")) == ["2", "3", "4", "9"]
    for changes in ({"KEY": ""}, {"ARTIFACTS": tmp_path / "unreachable"}):
        assert github.restore(**changes, RESTART="true").returncode != 0


@pytest.mark.slow
@pytest.mark.parametrize("reason", ["has expired", "has no dmgen-data artifact", "does not decrypt"])
def test_without_its_data_it_stops_and_says_why_until_it_is_restarted(github, alerts, hook, reason):
    github.run()
    listed = github.artifacts / "1.json"
    if reason == "has expired":
        listed.write_text(listed.read_text().replace('"expired": false', '"expired": true'))
    elif reason == "does not decrypt":
        github.env["KEY"] = KEY.upper()
    else:
        listed.unlink()
    stopped = github.restore()
    assert stopped.returncode == 1
    assert (stopped.stdout.startswith("::error::"), reason in stopped.stdout, "restart" in stopped.stdout) == (
        True,
    ) * 3
    github.run(RESTART="true")
    alerts.orders("1,tea", "2,jam")
    github.run()
    alerts.orders("1,tea", "2,jam", "3,figs")
    github.run(RESTART="true")
    assert [body for _, body in hook.take()] == ["jam.", "figs."]


@pytest.mark.slow
def test_the_projects_own_files_in_data_are_neither_packed_nor_replaced(github, alerts):
    github.restore({"data/own.csv": "old", "data/gone.csv": "old", "data/uploads/a.csv": "upload"})
    alerts.auto()
    # The first release packed the whole folder.
    github.scripts["encrypt all"] = 'tar -c data | gpg --batch --passphrase "$KEY" -o "$RUNNER_TEMP/data.gpg" -c'
    github.step("encrypt all")
    github.upload(1, (github.runner / "data.gpg").read_bytes())

    assert github.restore({"data/own.csv": "new"}).returncode == 0
    files = alerts.files(alerts.root / "data")
    assert (files.pop("own.csv"), files.keys() - {"automation.lock"}) == (
        b"new",
        {"automation.sqlite", "uploads/a.csv"},
    )
    github.step("encrypt")
    github.scripts["list"] = 'gpg --batch --passphrase "$KEY" -d "$RUNNER_TEMP/data.gpg" | tar -t'
    packed = set(github.step("list").stdout.split()) - {"data/automation.lock"}
    assert packed == {"data/automation.sqlite", "data/uploads/", "data/uploads/a.csv"}


def test_a_scheduled_run_enables_its_own_workflow_again(github):
    github.step("enable", GITHUB_WORKFLOW_REF="team/site/.github/workflows/hourly.yml@refs/heads/a/b")
    assert (github.artifacts / "enabled").read_text() == "repos/team/site/actions/workflows/hourly.yml/enable\n"


def test_no_workflow_stores_anything_but_the_site_and_the_encrypted_data(workflow, alerts):
    alerts.run("init")
    files = [*workflow.parent.iterdir(), *(REPOSITORY / ".github/workflows").iterdir()]
    jobs = [job for file in files for job in yaml.safe_load(file.read_text())["jobs"].values()]
    stored = {step["with"]["path"] for job in jobs for step in job["steps"] if "path" in step.get("with", {})}
    assert stored == {"dist", "${{ runner.temp }}/data.gpg"}
