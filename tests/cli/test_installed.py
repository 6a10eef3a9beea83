"""What is shipped: the wheel and the workflows."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.paths import REPOSITORY


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout_with_no_node(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    (project := tmp_path / "project").mkdir()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed"), "PATH": "", "XDG_CACHE_HOME": str(tmp_path)}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=project, env=environment, check=True, capture_output=True, text=True).stdout

    assert python("-c", "import dmgen; print(dmgen.__file__)").startswith(str(tmp_path))
    python("-m", "dmgen", "init")
    python("-m", "dmgen", "build")
    assert "<svg" in (project / "dist" / "index.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_pass_actionlint(project):
    project.run("init")
    workflows = [path for root in (REPOSITORY, project.root) for path in root.glob(".github/workflows/*.yml")]
    result = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert (len(workflows), result.stdout, result.returncode) == (3, "", 0)
