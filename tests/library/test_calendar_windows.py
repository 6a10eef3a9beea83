"""Windows over a duration, against plain Python, around the ends of months and a change of the clocks."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.oracle.terms import add_months


def shifted(time, sign, reach, zone):
    if reach == "3h":
        return time + timedelta(hours=3 * sign)
    local = time.astimezone(ZoneInfo(zone))
    day = local.date() + timedelta(sign) if reach == "1d" else add_months(local.date(), sign)
    local = datetime.combine(day, local.timetz())
    return max(local.replace(fold=fold).astimezone(UTC) for fold in (0, 1))


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize("reach", ["3h", "1d", "1mo"])
def test_calendar_windows(project, zone, reach):
    chance = random.Random(1)
    starts = [datetime(2021, month, 26, tzinfo=UTC) for month in (2, 3, 4, 9, 10, 11)]
    rows = [
        {
            "at": None if n % 50 == 0 else chance.choice(starts) + timedelta(minutes=30 * chance.randrange(300)),
            "per": chance.choice(["a", None]),
            "n": None if n % 7 == 0 else n,
        }
        for n in range(1500)
    ]
    pq.write_table(pa.Table.from_pylist(rows), project.write("sources/T/t.parquet", b""))
    project.write("dmgen.toml", f'timezone = "{zone}"')
    options = f":n, {reach}, per = :per, order = :at"
    calls = f"lag = Lag({options}), lead = Lead({options}), mean = Moving({options})"
    calls += f', sum = Moving({options}, of = "sum")'
    found = project.query(f'Table("T.t") |> Derive({calls}) |> Drop(:at, :per, :n)')

    def expected(at, per):
        if not at:
            return dict.fromkeys(["lag", "lead", "sum", "mean"])
        kin = [(row["at"], row["n"]) for row in rows if row["per"] == per and row["at"]]
        before, after = (shifted(at, sign, reach, zone) for sign in (-1, 1))
        inside = [n for when, n in kin if before < when <= at and n is not None]
        return {
            "lag": next((n for when, n in kin if when == before), None),
            "lead": next((n for when, n in kin if when == after), None),
            "sum": sum(inside),
            "mean": pytest.approx(sum(inside) / len(inside)) if inside else None,
        }

    for row, windows in zip(rows, found, strict=True):
        assert windows == expected(row["at"], row["per"]), row
