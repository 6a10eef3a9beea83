"""Set up a checkout and work in it, with nothing but Python 3.11 or later.

python dev.py build [OPTION...]   build the example sites into dist/
python dev.py test [OPTION...]    run the tests
python dev.py bench [OPTION...]   time the benchmark workloads; --help says how
python dev.py lint                run ruff, mypy and the import-direction check
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
BIN = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
# For each job: the dependency group that it needs, and its commands. The last command takes the options.
JOBS = {
    "build": (None, [["dmgen", "build"]]),
    "test": ("test", [["pytest", "--numprocesses=auto", "--maxprocesses=4"]]),
    "bench": ("test", [["python", "benchmarks/workloads.py"]]),
    "lint": ("lint", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
}


def run(program: str, *arguments: str) -> None:
    path = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    if status := subprocess.call([BIN / program, *arguments], cwd=ROOT, env={**os.environ, "PATH": path}):
        sys.exit(status)


def install(group: "str | None") -> None:
    stamp = ENVIRONMENT / f"installed-{group}-{hashlib.sha256((ROOT / 'pyproject.toml').read_bytes()).hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(ENVIRONMENT.glob("installed-*")):
        venv.create(ENVIRONMENT, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "pip>=25.1")
    wanted = ["--editable", ".[all]", "--group", group] if group else ["--editable", "."]
    run("python", "-m", "pip", "install", "--quiet", *wanted)
    stamp.touch()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    needs, commands = JOBS[sys.argv[1]]
    install(needs)
    for command in commands:
        run(*command, *(sys.argv[2:] if command is commands[-1] else ()))
