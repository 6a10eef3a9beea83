"""The engine may test conditions in any order, and an error would quote the row that it met."""

import pytest


@pytest.mark.parametrize("rule", [":user == $User.id", ':user in Where(Table("S.teams"), :member == $User.id):team'])
def test_a_viewers_condition_never_meets_a_hidden_row(project, rule):
    project.write("dmgen.toml", "[users.a]")
    project.write("sources/S/service.toml", f"[tables.t]\nrows = '{rule}'")
    project.write("sources/S/teams.csv", "team,member\na,a\nb,b\n" + "".join(f"c{n},a\n" for n in range(500)))
    project.write("sources/S/t.csv", "user,note\n" + "a,plain\nb,marker\n" * 20_000)
    query = "select count(*) as n from {t} where (case when note = 'marker' then note else '1' end)::int = 1"
    assert project.query(f't = Table("S.t")\nSql("{query}")', "--as", "a") == [{"n": 20_000}]
