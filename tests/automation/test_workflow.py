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

KEY = "a long and random enough text"
GH = """#!/bin/sh
for last; do :; done
case "$*" in
  *DELETE*) rm "$ARTIFACTS/${last##*/}".* ;;
  */zip) id=${last%/zip}; cat "$ARTIFACTS/${id##*/}.zip" ;;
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


@pytest.mark.skipif(not all(map(shutil.which, ("bash", "gpg", "jq"))), reason="bash, gpg or jq is not on PATH")
def test_data_lasts_between_runs_and_is_never_stored_in_the_clear(workflow, alerts, hook, tmp_path):
    scripts = {
        step.get("id"): step.get("run") for step in yaml.safe_load(workflow.read_text())["jobs"]["auto"]["steps"]
    }
    artifacts, runner = tmp_path / "artifacts", tmp_path / "runner"
    artifacts.mkdir()
    alerts.write("bin/gh", GH).chmod(0o755)
    path = os.pathsep.join([str(alerts.root / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    usual = {"PATH": path, "ARTIFACTS": artifacts, "RUNNER_TEMP": runner, "GNUPGHOME": tmp_path, "KEY": KEY}
    usual |= {"GITHUB_REPOSITORY": "team/site", "GITHUB_REF_NAME": "main"}

    def step(name, **changes):
        command = ["bash", "-eo", "pipefail", "-c", scripts[name]]
        return subprocess.run(command, cwd=alerts.root, env=usual | changes, capture_output=True).returncode

    def upload(id_, content, head_repository=1):
        origin = {"repository_id": 1, "head_repository_id": head_repository, "head_branch": "main"}
        listed = {"artifacts": [{"id": id_, "created_at": f"2024-01-0{id_}", "workflow_run": origin}]}
        (artifacts / f"{id_}.json").write_text(json.dumps(listed))
        with zipfile.ZipFile(artifacts / f"{id_}.zip", "w") as archive:
            archive.writestr("data.gpg", content)

    def restore(**changes):
        for folder in (runner, alerts.root / "data"):
            shutil.rmtree(folder, ignore_errors=True)
        runner.mkdir()
        return step("restore", **changes)

    upload(9, "from a fork", head_repository=2)
    try:
        for number in range(1, 5):
            alerts.orders(*(f"{each},item{each}" for each in range(number)))
            assert restore() == 0
            alerts.auto()
            assert step("encrypt") == 0
            content = (runner / "data.gpg").read_bytes()
            assert b"SQLite" not in content
            upload(number, content)
            assert step("prune") == 0
        assert [body for _, body in hook.take()] == ["item1.", "item2.", "item3."]
        assert sorted(each.stem for each in artifacts.glob("*.zip")) == ["2", "3", "4", "9"]
        for fault in ({"KEY": ""}, {"KEY": KEY.upper()}, {"ARTIFACTS": tmp_path / "unreachable"}):
            assert restore(**fault) != 0
    finally:
        subprocess.run(["gpgconf", "--homedir", tmp_path, "--kill", "gpg-agent"])
