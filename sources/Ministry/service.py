"""The Ministry of Records, an issue tracker. Its records are synthetic.

Everyone sees the public records. A confidential one is for the group `staff` and for whoever reported it.
"""

from datetime import date, datetime
from functools import cache, partial
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.csv

from dmgen import Service

# The _ keeps the file from being a table itself, which would have no rules.
STORE = Path(__file__).with_name("_records.csv")

service = Service()


def version(user):
    status = STORE.stat()
    return status.st_mtime_ns, status.st_size


@cache
def stored(version):
    return pyarrow.csv.read_csv(STORE)


def visible(user):
    table = stored(version(user))
    if "staff" in user.groups:
        return table
    is_public = pc.invert(table["confidential"])
    return table.filter(pc.or_(is_public, pc.equal(table["reporter"], user.id)) if user.id else is_public)


@service.table(version=version)
def records(user):
    """Synthetic records of an issue tracker, 2016 to 2018."""
    return visible(user).drop_columns("reporter")


@service.table(version=version, private=["reporter"])
def reporters(user):
    """Who reported each synthetic record. They can be counted, and not named."""
    return visible(user).select(["id", "reporter"])


def records_of(product, user):
    """Synthetic records of one product."""
    table = records(user)
    return table.filter(pc.equal(table["product"], product))


@service.tables(version=version)
def products(user):
    return {product: partial(records_of, product) for product in pc.unique(records(user)["product"]).to_pylist()}


@service.message
def open_count(user, project: str):
    return records_of(project, user)["closed"].null_count


@service.message
def created_since(user, day: date):
    """How many records of each product were created on that day or later."""
    table = records(user)
    recent = table.filter(pc.greater_equal(table["created"], datetime(day.year, day.month, day.day)))
    counts = pc.value_counts(recent["product"]).to_pylist()
    return [{"product": each["values"], "records": each["counts"]} for each in counts]
