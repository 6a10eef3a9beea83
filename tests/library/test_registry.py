"""The built-in functions are read-only, and each run gets its own project's custom charts."""

import pytest

from dmgen import chart
from dmgen.library.registry import BUILTINS
from dmgen.site.plugins import load_functions

CHARTS = """from dmgen import chart

@chart("{name}")
def draw(frame):
    return {{"mark": "point", "data": frame.data}}
"""


def test_the_built_in_functions_cannot_be_changed():
    with pytest.raises(TypeError):
        BUILTINS["Other"] = BUILTINS["Bar"]


def test_loading_custom_charts_leaves_those_of_earlier_runs_alone(project, make_project):
    other = make_project()
    project.write("templates/charts.py", CHARTS.format(name="Dots"))
    other.write("templates/charts.py", CHARTS.format(name="Spots"))
    first, second = load_functions(project.root), load_functions(other.root)
    project.write("templates/charts.py", CHARTS.format(name="Marks"))
    edited = load_functions(project.root)
    assert [each.keys() - BUILTINS.keys() for each in (first, second, edited)] == [{"Dots"}, {"Spots"}, {"Marks"}]
    assert load_functions(project.root) is edited


def test_two_custom_charts_cannot_share_a_name(project):
    project.write("templates/charts.py", CHARTS.format(name="Dots") * 2)
    assert "cannot be called `Dots`" in project.query_error("1")


def test_a_chart_defined_outside_a_project_is_a_plain_function():
    assert chart("Dots")(len) is len
    assert "Dots" not in BUILTINS


def test_charts_from_an_imported_module_survive_a_reload(project, monkeypatch):
    monkeypatch.syspath_prepend(project.write("templates/more_charts.py", CHARTS.format(name="Dots")).parent)
    project.write("templates/charts.py", "import more_charts")
    assert "Dots" in load_functions(project.root)
    project.write("templates/style.css", "a {}")
    assert "Dots" in load_functions(project.root)


def test_a_custom_chart_may_have_the_name_of_a_function_that_draws_nothing(project):
    project.write("templates/charts.py", CHARTS.format(name="Period"))
    assert load_functions(project.root)["Period"].group == "Visualizations"
