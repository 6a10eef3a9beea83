"""A project with a synthetic payroll, for testing what a site publishes when its pages evaluate their own queries."""

import csv
import io
from datetime import date, timedelta

from support.stored_tables import published_text, stored_tables

# `teams` has 8,192 states, so the build cannot precompute a view of `s`.
PRELUDE = """t = Table("S.t")
projects = Table("S.projects")
input teams = MultiSelect(t:team)
s = Where(t, :team in teams)
"""
FIRST_LINE = PRELUDE.count("\n") + 1


def payroll_rows():
    """Return 104 rows: two for each of 13 teams and 4 projects. Each name, note, pay and rate is a marker."""
    return [
        {
            "team": f"t{n % 13:02}",
            "project": f"x{n % 4}",
            "person": f"PERSON-{n * 7 % 31:02}",
            "note": f"NOTE-{n:03}",
            "day": date(2020, 1, 1) + timedelta(3 * n),
            "hours": n % 7 + 1,
            "pay": 7_310_000 + n * 37 % 104,
            "rate": f"{(n + 1) / 7:.15e}",
        }
        for n in range(104)
    ]


class Payroll:
    """Builds programs that follow `PRELUDE`, from `rows`, which a test may change between builds."""

    def __init__(self, project):
        self.project = project
        self.rows = payroll_rows()
        # A build for one user may not go into dist/.
        self._folder = project.root / "out"
        project.write("sources/S/projects.csv", "project,owner\n" + "".join(f"x{n},OWNER-{n}\n" for n in range(6)))

    def write(self, program, statement=""):
        text = io.StringIO()
        writer = csv.DictWriter(text, self.rows[0])
        writer.writeheader()
        writer.writerows(self.rows)
        self.project.write("sources/S/t.csv", text.getvalue())
        self.project.write("sites/index.dm", f"{PRELUDE}{program}\n{statement}")

    def build(self, program, consent=None, flags=()):
        """Build a program, with a `publish` statement for `consent`, and return the site's files."""
        self.write(program, f'publish "{consent}"' if consent else "")
        self.report = self.project.build("--out", self._folder, *flags)
        return self.files

    def error(self, program, consent=None):
        self.write(program, f'publish "{consent}"' if consent else "")
        return self.project.error("build")

    @property
    def files(self):
        return self.project.files(self._folder)

    @property
    def text(self):
        """All that the last build published, with its stored tables decoded."""
        return published_text(self.files)

    @property
    def tables(self):
        return stored_tables(self.files)

    @property
    def stored_values(self):
        return {value for table in self.tables for column in table.columns for value in column.values}

    def values_of(self, column):
        return {row[column] for row in self.rows}


def changed_files(first, second):
    return sorted(path for path in first.keys() | second.keys() if first.get(path) != second.get(path))
