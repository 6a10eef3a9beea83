import pytest
from support.source_files import rows

from dmgen.errors import AccessDenied

DUMP = """CREATE TABLE whole (n int) PARTITION BY LIST (n);
CREATE TABLE a PARTITION OF whole FOR VALUES IN (1);
CREATE TABLE b PARTITION OF whole FOR VALUES IN (2);
INSERT INTO a VALUES (1); INSERT INTO b VALUES (2);
"""


@pytest.mark.parametrize("declared", ['[tables."t.{}"]', '[tables.other]\npath = "t.sql"\ntable = "{}"'])
def test_the_rules_of_a_table_close_those_that_share_its_rows(sources, declared):
    sources.write("t.sql", DUMP)
    for ruled, closed in (("whole", "a"), ("a", "whole")):
        sources.write("service.toml", f'{declared.format(ruled)}\nprivate = ["n"]')
        with pytest.raises(AccessDenied):
            sources.load(f"t.{closed}")
    assert rows(sources.load("t.b")) == [(2,)]
