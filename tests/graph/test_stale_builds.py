"""An edit to anything that a build read shows in the next build, in a watched page and in `dmgen service`."""

import os
import re
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from dmgen.cache import digests
from dmgen.cache.store import CacheStore
from dmgen.project.commands import last_build

SERVICE = """
import importlib, sys
from pathlib import Path
from dmgen import Service
sys.path.insert(0, str(Path(__file__).parents[2] / "shared"))
service = Service()
{early}

@service.table(version=lambda user: 1)
def t(user):
    print("loading")
    {late}
    return [{{"n": calc.N}}]

@service.message
def n(user):
    {late}
    return calc.N
"""
CHARTS = """
import sys
from pathlib import Path
from dmgen import chart
sys.path.insert(0, str(Path(__file__).parents[1] / "shared"))

@chart("Own")
def own(frame):
    import calc
    return {"data": frame.data, "mark": {"type": "text", "text": f"N{calc.N}"}}
"""
# The module that holds the value, and how the service imports it at its start or in its function.
IMPORTS = {
    "in a package": ("sources/S/lib/calc.py", "from lib import calc", "pass"),
    "in a linked package": ("elsewhere/calc.py", "", "from linked import calc"),
    "through another module": ("shared/deep/value.py", "import calc", "pass"),
    "by its path": (
        "other/calc.py",
        "import runpy, types",
        "calc = types.SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / 'other/calc.py')))",
    ),
    "late, from outside": ("shared/deep/calc.py", "", "calc = importlib.import_module('deep.calc')"),
}


def edit(path, value):
    """Keep the size and the time, which is all that Python's own cache of compiled modules looks at."""
    status = path.stat()
    path.write_text(re.sub(r"\d{3}", str(value), path.read_text()))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def service_importing(project, kind):
    module, early, late = IMPORTS[kind]
    project.write("sources/S/service.py", SERVICE.format(early=early, late=late))
    project.write("shared/calc.py", "from deep import value\nN = value.N")
    (project.root / "sources/S/linked").symlink_to("../../elsewhere")
    return project.write(module, "N = 111")


def built(project):
    """Build in a process of its own, and return the page and the log."""
    log = subprocess.run(project.command("build"), capture_output=True, text=True, check=True).stderr
    return (project.dist / "index.html").read_text(), log


def wait_for(server, text):
    end = time.monotonic() + 90
    while text not in server.get("/").text:
        assert time.monotonic() < end, server.log.read_text()
        time.sleep(0.1)


def linked_templates(project):
    """A template in a linked folder includes one that is not HTML, from a folder that is linked inside that one."""
    project.write("sites/index.dm", '"Text"')
    project.write(
        "templates/base.html",
        '{% extends "dmgen/base.html" %}{% block footer %}{% include "a/part.html" %}{% endblock %}',
    )
    project.write("one/part.html", '{% include "a/b/mark.svg" %}')
    for link, target in (("templates/a", "../one"), ("one/b", "../two"), ("one/loop", "../templates")):
        (project.root / link).symlink_to(target)
    return project.write("two/mark.svg", "N111")


@pytest.mark.slow
@pytest.mark.parametrize("kind", IMPORTS)
def test_a_versioned_table_is_loaded_again_exactly_when_an_import_changes(project, kind):
    module = service_importing(project, kind)
    project.write("sites/index.dm", '"N{Sum(Table("S.t"):n)}"')
    assert "111" in built(project)[0]
    assert "loading" not in built(project)[1]
    edit(module, 222)
    assert "222" in built(project)[0]


def test_a_template_in_a_linked_folder(project):
    template = linked_templates(project)
    project.build()
    assert not any(step["ran"] for step in project.build()["steps"])
    edit(template, 222)
    project.build()
    assert "N222" in (project.dist / "index.html").read_text()


@pytest.mark.slow
def test_a_module_that_a_chart_imports(project):
    project.write("templates/charts.py", CHARTS)
    project.write("sites/index.dm", 'Own(Table("Vega.wheat"), x = :year, y = :wheat)')
    module = project.write("shared/calc.py", "N = 111")
    assert "N111" in built(project)[0]
    edit(module, 222)
    assert "N222" in built(project)[0]


def test_a_linked_partition_counts_once(project):
    project.write("sources/S/t/year=2023/a.csv", "n\n1\n")
    part = project.write("elsewhere/a.csv", "n\n111\n")
    for link, target in (("year=2024", "../../../elsewhere"), ("latest", "year=2023"), ("up", "..")):
        (project.root / "sources/S/t" / link).symlink_to(target)
    assert project.query('Table("S.t")') == [{"n": 1, "year": 2023}, {"n": 111, "year": 2024}]
    edit(part, 222)
    assert project.query('Sum(Table("S.t"):n)') == 223


@pytest.mark.slow
def test_a_watched_page_follows_modules_and_linked_templates(project, servers):
    template, module = linked_templates(project), service_importing(project, "late, from outside")
    project.write("templates/charts.py", CHARTS.replace("import calc", "import drawn as calc"))
    drawn = project.write("shared/drawn.py", "N = 111")
    project.write("sites/index.dm", '"M{Send("S", "n")}"\nOwn(Table("Vega.wheat"), x = :year, y = :wheat)')
    server = servers("--watch")
    wait_for(server, "N111")
    for path, value in ((template, 70222), (module, 333), (drawn, 70444)):
        edit(path, value)
        wait_for(server, f"M{value}" if path == module else f"N{value}")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["in a package", "late, from outside"])
def test_a_service_in_another_process_follows_its_imports(project, make_project, kind):
    module, asking = service_importing(project, kind), make_project()
    command, environment = project.command("service", "S", "--port", 0), os.environ | {"DMGEN_SERVICE_TOKEN": "key"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = re.search(r"http://[\d.]+:\d+", process.stderr.readline())[0]
            asking.write("sources/S/service.toml", f'url = "{url}"\ntoken = "key"')
            sums = [asking.query('Sum(Table("S.t"):n)') for _ in range(2)]
            edit(module, 222)
            assert [*sums, asking.query('Sum(Table("S.t"):n)')] == [111, 111, 222]
        finally:
            process.terminate()
        assert process.stderr.read().count("loading") == 2


def test_where_ctime_is_the_creation_time_only_contents_are_trusted(project, monkeypatch):
    def without_ctime(status):
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}\n".encode()

    monkeypatch.setattr(digests, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    for module in (sys.modules["dmgen.cache.fingerprints"], last_build):
        monkeypatch.setattr(module, "stat_signature", without_ctime)
    source = project.write("sources/S/t.csv", "n,padding\n111," + "x" * digests.BLOCK_SIZE + "\n")
    os.utime(source, (1e9, 1e9))
    project.write("sites/index.dm", '"N{Sum(Table("S.t"):n)}"')
    project.build()
    edit(source, 222)
    project.build()
    page = project.dist / "index.html"
    right = page.read_text()
    assert "222" in right
    edit(page, 333)
    project.build()
    assert page.read_text() == right


@pytest.mark.slow
def test_a_build_waits_for_the_lock_on_its_output(project):
    project.write("sites/index.dm", '"Text"')
    project.build("--out", project.root / "warm")
    building = threading.Thread(target=project.build)
    with CacheStore(project.root / ".dmgen", 10**9).lock(f"output {project.dist.resolve()}"):
        building.start()
        building.join(2)
        assert not project.dist.exists()
    building.join()
    assert (project.dist / "index.html").exists()
