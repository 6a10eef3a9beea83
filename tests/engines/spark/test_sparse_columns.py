"""On Spark too, a key that only hidden rows have is left out."""

import json


def test_hidden_keys_are_left_out(project, connect):
    visible = {"open": True, "meta": {"size": 1}, "items": [{"sku": "a"}]}
    hidden = {"open": False, "meta": {"deal": 2, "size": 3}, "items": [{"deal": 4, "sku": "b"}], "deal": 5}
    project.write("sources/T/t.jsonl", f"{json.dumps(hidden)}\n{json.dumps(visible)}\n")
    project.write("sources/T/service.toml", "[tables.t]\nrows = ':open'")
    assert project.query('Table("T.t")', "--engine", connect) == [visible]
