"""`dmgen init --from` takes a path in an object store. The data is synthetic."""

import pytest
from support.lake_tables import append_delta, orders
from support.starters import start


def test_a_glob_is_one_table_and_the_workflow_names_the_credentials(project, bucket):
    for year in (2023, 2024):
        bucket.put(f"sales/{year}.csv", "region,amount\n" + "N,1\nN,2\nS,3\nS,4\n")
    assert "Total amount by region" in start(project, f"{bucket.url}/sales/*.csv")
    assert project.query('Sum(Table("Sales.sales"):amount)') == 20
    workflow = (project.root / ".github/workflows/pages.yml").read_text()
    assert "AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}" in workflow


@pytest.mark.slow
def test_a_lake_table_needs_its_extra(project, bucket, tmp_path):
    pytest.importorskip("deltalake")
    append_delta(tmp_path / "lake", orders(1, 2, 3))
    bucket.upload(tmp_path / "lake", "orders")
    start(project, f"{bucket.url}/orders")
    assert "dmgen[delta] @" in (project.root / "requirements.txt").read_text()
