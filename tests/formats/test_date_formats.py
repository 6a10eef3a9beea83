"""Date formats that would misplace a part of the date, and years of two digits."""

from datetime import date, datetime

import pytest
from support.source_files import columns

WRONG = {
    "%d/%M/%Y": "has the minute but no hour",
    "%Y-%M": "has the minute but no hour",
    "%d/%Y": "has the day but no month",
    "%d/%M/%Y %H": "has the day but no month",
    "%Y-%m %H:%M": "has the hour but no day",
    "%d/%m/%Y %H:%m": "names the month twice",
    "%d %b %m %Y": "names the month twice",
    "%F %d": "names the day twice",
    "%d/%M/%Y %H:%m": "has a minute that does not follow the hour",
    "%d/%m/%Y %H:%S": "has the second but no minute",
    "%d/%m/%Y %I:%M": "has a 12-hour clock but no AM or PM",
    "%d/%m": "needs a year",
}


@pytest.mark.parametrize(("pattern", "cause"), WRONG.items())
def test_a_wrong_format_is_an_error_wherever_it_is_given(sources, pattern, cause):
    for setting in (f'"{pattern}"', f'{{ day = "{pattern}" }}'):
        assert cause in sources.error("day\n04/07/2017\n", f"date_format = {setting}")
    (sources.folder / "t.csv").unlink()
    assert cause in sources.error("04/07/2017|200\n", f"log_format = '%{{{pattern}}}t|%s'", "log")


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("%m/%Y", "07/2017", date(2017, 7, 1)),
        ("%Y", "2017", date(2017, 1, 1)),
        ("%H:%M %d.%m.%Y", "10:30 04.07.2017", datetime(2017, 7, 4, 10, 30)),
        ("%a %d %b %y %I %p", "Tue 04 Jul 17 10 PM", datetime(2017, 7, 4, 22)),
    ],
)
def test_an_unusual_but_valid_format_works(sources, pattern, text, expected):
    assert columns(sources.read(f"day\n{text}\n", f'date_format = {{ day = "{pattern}" }}')) == {"day": [expected]}


@pytest.mark.parametrize("date_format", ["", 'date_format = "%d/%m/%y"'])
@pytest.mark.parametrize("earliest", [1901, 1940, 1956, 2000])
def test_earliest_year_resolves_every_two_digit_year(sources, earliest, date_format):
    days = [date(year, 4, 13) for year in range(earliest, earliest + 100)]
    content = "day\n" + "".join(f"{day:%d/%m/%y}\n" for day in days)
    assert columns(sources.read(content, f"earliest_year = {earliest}\n{date_format}")) == {"day": days}
    assert "century" in sources.read(content, date_format).ambiguities["day"].message


def test_the_other_two_digit_years_need_no_setting(sources):
    assert columns(sources.read("day\n13/04/39\n13/04/69\n")) == {"day": [date(2039, 4, 13), date(1969, 4, 13)]}
