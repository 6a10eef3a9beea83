"""Callers can tell a result that is too large from any other error."""

import pytest

from dmgen.errors import DmError, ResultTooLarge
from dmgen.graph import parameters, statistics, strategy, view_results
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun

PROGRAM = """t = Table("S.t")
input n = MultiSelect(t:n)
print t |> Where(:n in n) |> Group(middle = Median(:n))
"""


def errors_of_two_calls(project, program):
    """Return the error classes from computing the printed value, and from asking for it again."""
    project.write("sources/S/t.csv", "n,word\n1,a\n2,b\n3,c\n")
    with ProjectRun(Project(project.root)) as run:
        statement = run.evaluate_query(program).statements[-1]
        classes = []
        for _ in range(2):
            with pytest.raises(DmError) as raised:
                run.results.get(view_results.ViewRequest(statement.table), statement.span)
            classes.append(raised.type)
        return classes


@pytest.mark.parametrize(
    ("module", "limit"), [(strategy, "MAX_STATES"), (parameters, "MAX_OPTIONS"), (view_results, "MAX_ROWS")]
)
def test_each_limit_raises_result_too_large(project, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    assert errors_of_two_calls(project, PROGRAM) == [ResultTooLarge] * 2


@pytest.mark.parametrize("limit", ["MAX_STORED_ROWS", "MAX_STORED_CELLS"])
def test_a_stored_table_past_a_limit_is_an_error_that_names_the_input_and_the_view(project, monkeypatch, limit):
    monkeypatch.setattr(statistics, limit, 150)
    project.write("sources/S/t.csv", "n\n" + "".join(f"{n % 40}\n" for n in range(200)))
    program = 'publish "rows"\nt = Table("S.t")\ninput some = MultiSelect(t:n)\nshown = Where(t, :n in some)\n'
    project.write("sites/index.dm", program + "Median(shown:n)")
    message = project.error("build")
    assert message.startswith("sites/index.dm:5:") and "`some`" in message and "more than the limit" in message
    # Sums need only a row for each option.
    monkeypatch.setattr(statistics, limit, 190)
    project.write("sites/index.dm", program + "Sum(shown:n)")
    assert project.build()["stored_tables"][0]["rows"] == 40


def test_another_error_does_not(project):
    assert errors_of_two_calls(project, 'print Table("S.t") |> Select(n = ToNumber(:word))') == [DmError] * 2
