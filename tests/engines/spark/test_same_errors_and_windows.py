"""Strict conversions, zone names, formats and running windows give the same on both engines."""

import pytest
from library import test_conversions as conversions
from library import test_running_windows as running

readings = conversions.readings


@pytest.mark.parametrize("text", list(conversions.GUARDED)[:12:2])
def test_a_guarded_conversion_is_no_error(readings, on_both, text):
    assert on_both(readings, conversions.START + text).status == 0


@pytest.mark.parametrize("text", ["Sum(ToNumber(t:value))", 'Max(ToDate(t:day, "%F"))'])
def test_a_value_that_does_not_convert_is_quoted(readings, on_both, text):
    assert f'"{conversions.FAILING[text]}"' in on_both(readings, conversions.START + text).err


def test_zones_and_local_formats(project, on_both):
    project.write("dmgen.toml", 'timezone = "America/Chicago"\nlocale = "de-DE"')
    rows = (f'{{"zone": "{zone}", "n": {place * 700 - 2000}}}' for place, zone in enumerate(conversions.ZONES))
    project.write("sources/S/t.jsonl", "\n".join(rows))
    columns = 'at = Format(ToTime("2021-10-01 12:00 {:zone}", "%F %R %Z"), "%B %c"), n = Format(:n, "0.0,k;(#,##0)")'
    assert "Oktober" in on_both(project, f'Select(Table("S.t"), {columns})').out


def test_first_and_last_as_windows(project, on_both):
    running.write_random_rows(project, 0)
    written = [text for text, _ in running.windows() if text.startswith(("First", "Last"))]
    assert on_both(project, running.program(written)).status == 0
