"""What the entity tables hold after records come, change and go."""

import random

import pytest
from support.fetching import named

TEXT = 'process = { text = ["about"], keywords = ["engine"] }\n'
LINK = 'links = { maker = { category = "company", as = "builds" } }\n'


def test_before_the_first_fetch_the_tables_are_empty(wiki):
    wiki.declare(f'path = "_s.json"\ntransform = {{ name = ":a", maker = ":b", about = ":c" }}\n{TEXT}{LINK}')
    assert wiki.project.query('Table("Wiki.ship") |> Select(:key, :name, :maker, :engine)') == []
    assert (
        wiki.project.query('Sum(Join(Table("Wiki.tags"), Table("Wiki.company"), left = :entity, right = :key):score)')
        == 0
    )
    assert not (wiki.project.root / "data").exists()


FILES = {
    "ship.csv": "name;mass\na;1,5\nb;2,0\n",
    "_s.jsonl": '{"name": "b", "mass": 2}\n{"name": "a", "mass": 1.5}\n',
    "_s.sql": "CREATE TABLE s (name text, mass numeric); INSERT INTO s VALUES ('a', 1.5), ('b', 2);",
}


@pytest.mark.parametrize("name", FILES)
def test_fetchers_use_the_same_format_readers_as_tables(wiki, name):
    wiki.file(name, FILES[name])
    wiki.declare(f'path = "{name}"')
    wiki.fetch()
    assert wiki.table("ship") == [{"key": "a", "name": "a", "mass": 1.5}, {"key": "b", "name": "b", "mass": 2}]


@pytest.mark.slow
def test_with_no_transform_every_column_is_kept_with_its_type(wiki):
    row = {"name": "a", "key": "k", "Name": "A", "on": True, "day": "2020-01-02", "at": "2020-01-02T03:04:05Z"}
    row |= {"guns": ["x", "y"], "yard": {"port": "Sol"}, "none": None, "it's": 2**70}
    wiki.project.write("dmgen.toml", 'timezone = "Asia/Tokyo"')
    wiki.file("_s.json", [row, {"name": "b"}])
    wiki.declare('path = "_s.json"')
    wiki.fetch()
    assert wiki.table("ship")[0] == row | {"key": "a", "key_2": "k", "at": "2020-01-02T12:04:05+09:00"}
    assert dict(wiki.tags(entity="a")).items() >= {"at": "2020-01-02 12:04:05", "yard": "{port: Sol}"}.items()
    assert wiki.tags("content", tag="guns") == [("x",), ("y",)]
    before = wiki.store()
    wiki.fetch()
    assert wiki.store() == before
    wiki.file("_s.json", [{"name": "c", "on": 5, "yard": {"size": 1}, "guns": [1]}])
    wiki.fetch()
    assert [(each["on"], each["yard"], each["guns"]) for each in wiki.table("ship")[::2]] == [
        ("true", {"port": "Sol", "size": None}, ["x", "y"]),
        ("5", {"port": None, "size": 1}, ["1"]),
    ]


@pytest.mark.slow
def test_an_empty_value_does_not_change_a_type(wiki):
    wiki.declare('path = "_s.json"')
    empty, full = {"n": None, "all": [], "yard": {"n": None}}, {"n": 1, "all": [2], "yard": {"n": 3}}
    for name, values in {"a": empty, "b": empty, "c": full, "d": empty}.items():
        wiki.file("_s.json", [{"name": name, **values}])
        wiki.fetch()
    assert wiki.table("ship")[2] == {"key": "c", "name": "c", **full}


@pytest.mark.parametrize("keys", [["1.1", "1.10"], ["2017-07", "2017-08"], ["007", "7"], ["2", "10"], ["A", "a"]])
def test_a_key_stays_as_it_is_written(wiki, keys):
    wiki.file("_s.csv", "name,n\n" + "".join(f"{key},1\n" for key in reversed(keys)))
    wiki.declare('path = "_s.csv"')
    wiki.fetch()
    assert wiki.keys() == keys


def test_records_with_no_key_or_a_repeated_one_are_reported(wiki):
    wiki.file("_s.json", [{"name": "a", "n": 1}, {"name": " ", "n": 2}, {"name": " a\n", "n": 3}])
    wiki.declare('path = "_s.json"')
    log = wiki.fetch()
    assert "left out 1 record with no `name`" in log
    assert "1 record replaced by a later one" in log
    assert [(row["key"], row["n"]) for row in wiki.table("ship")] == [("a", 3)]


@pytest.mark.slow
def test_transformation_templates_are_shared_and_a_change_to_one_applies(wiki):
    wiki.file("_s.json", [{"title": "a", "n": 1, "about": "A fine engine, and a tall mast."}])
    wiki.project.write("sources/_shared/columns.toml", 'name = ":title"\nn = ":n"\nabout = ":about"')
    wiki.file("_words.toml", '[process]\ntext = ["about"]\nkeywords = ["engine"]')
    settings = 'path = "_s.json"\ntransform = "../_shared/columns.toml"\nprocess = "_words.toml"\n'
    wiki.declare(f'{settings}[fetchers.boats]\ncategory = "boat"\nkey = "name"\n{settings}')
    wiki.fetch()
    assert wiki.table("ship") == wiki.table("boat") == [{"key": "a", "name": "a", "n": 1, "engine": "fine"}]
    wiki.file("_s.json", [{"title": "b", "about": None}])
    wiki.project.write("sources/_shared/columns.toml", 'name = ":title"\nabout = ":about"')
    wiki.file("_words.toml", 'text = ["about"]\nkeywords = ["mast"]')
    wiki.fetch("Wiki.ships")
    assert wiki.table("ship") == [{"key": "a", "name": "a", "mast": "tall"}, {"key": "b", "name": "b", "mast": None}]


@pytest.mark.slow
def test_pruning_forgetting_and_a_new_key(wiki):
    wiki.file("_s.json", named("a", "b"))
    wiki.declare('path = "_s.json"\nprune = true')
    wiki.fetch()
    wiki.file("_s.json", [{"name": "b", "id": 1}, {"name": "c", "id": 2}, {"name": "d", "id": 3}])
    wiki.fetch("--entity", "c")
    assert wiki.keys() == ["a", "b", "c"]
    assert "3 records; 1 new, 1 changed, 1 removed" in wiki.fetch()
    wiki.declare('path = "_s.json"', start='[fetchers.ships]\ncategory = "ship"\nkey = "id"\n')
    assert "dmgen fetch --forget Wiki.ships" in wiki.error()
    wiki.declare('path = "_s.json"', start='[fetchers.hulls]\ncategory = "ship"\nkey = "id"\n')
    assert "Wiki.ships is no longer declared" in wiki.fetch()
    wiki.fetch("--forget", "Wiki.ships")
    assert wiki.keys() == ["1", "2", "3"]


@pytest.mark.slow
def test_keywords_are_routed_along_links_and_cycles_end(wiki):
    ships = [
        {"name": "a", "maker": "Acme", "about": "The warranty is long. Its taxes are high."},
        {"name": "b", "maker": "Acme", "about": "Bolt & Co gives a short warranty."},
    ]
    makers = [
        {"name": "Acme", "owner": ["Bolt & Co", "Acme", "Acme"], "about": "Its hulls are weak. A fair warranty."},
        {"name": "Bolt & Co", "owner": ["Acme"], "land": "Mars"},
    ]
    wiki.file("_s.json", ships)
    wiki.file("_m.json", makers)
    wiki.declare(f"""path = "_s.json"\nprocess.text = "about"\n{LINK}
        [fetchers.makers]
        path = "_m.json"
        category = "company"
        key = "name"
        process.text = "about"
        links = {{ owner = {{ category = "company", as = "owns" }}, land = "land" }}
        [categories]
        company.keywords = ["warranty"]
        land.keywords = ["tax"]
        ship.keywords = ["hull"]
    """)
    wiki.fetch()
    assert sorted(wiki.tags("entity", "content", "source", category="company", tag="warranty")) == [
        ("Acme", "fair", "Wiki.makers"),
        ("Acme", "long", "Wiki.ships"),
        ("Bolt & Co", "short", "Wiki.ships"),
    ]
    assert wiki.table("land") == [{"key": "Mars", "company": "Bolt & Co", "tax": "high"}]
    assert [row["hull"] for row in wiki.table("ship")] == ["weak", "weak"]
    assert [row["owns"] for row in wiki.table("company")] == ["Acme, Bolt & Co", "Acme"]
    wiki.file("_s.json", [{"name": "a", "maker": "Acme", "about": ""}])
    wiki.fetch()
    assert wiki.table("land")[0]["tax"] is None


@pytest.mark.parametrize("rule", ['allow = ["ann"]', """rows = '$User.id == "ann"'""", 'private = ["maker"]'])
def test_the_rules_of_a_category_reach_what_it_gives_to_other_tables(wiki, rule):
    wiki.project.write("dmgen.toml", "[users.ann]")
    wiki.file("s.json", [{"name": "Ghost", "maker": "Acme"}, {"name": "Shade", "maker": "Hush"}])
    wiki.file("_m.json", named("Acme"))
    makers = '[fetchers.makers]\npath = "_m.json"\ncategory = "company"\nkey = "name"'
    wiki.declare(f'path = "s.json"\n{LINK}{makers}\n[tables.ship]\n{rule}')
    wiki.fetch()
    assert wiki.table("company") == [{"key": "Acme", "name": "Acme", "builds": None}]
    assert wiki.tags() == [("name", "Acme")]
    assert "Ghost" not in wiki.project.query_error('Table("Wiki.s")')
    if "allow" in rule:
        assert [row["builds"] for row in wiki.table("company", "--as", "ann")] == ["Ghost", "Shade"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_histories_against_plain_dicts(wiki, seed):
    chance, held = random.Random(seed), {"Wiki.ships": {}, "Wiki.ships.more": {}, "Wiki.late": {}}
    late = f'[fetchers.late]\ncategory = "ship"\nkey = "name"\npath = "_2.json"\n{TEXT}{LINK}'
    wiki.declare(f'path = "_0.json"\nsources.more.path = "_1.json"\n{TEXT}{LINK}{late}')
    for _ in range(6):
        for number, records in enumerate(held.values()):
            batch = [
                {
                    "name": chance.choice("abcdef"),
                    "mass": chance.choice([None, 1, 2]),
                    "maker": chance.choice([None, "X", "Y"]),
                }
                | {"engine": chance.choice([None, "fast", "slow"])}
                for _ in range(chance.randrange(5))
            ]
            records |= {each["name"]: each for each in batch}
            written = [{**each, "about": (engine := each["engine"]) and f"Its engine is {engine}."} for each in batch]
            wiki.file(f"_{number}.json", [{k: v for k, v in each.items() if k != "engine"} for each in written])
        wiki.fetch()
        rows = [(source, each) for source, records in held.items() for each in records.values()]
        tags = [("ship", each["name"], k, str(v), source) for source, each in rows for k, v in each.items() if v]
        tags += [("company", each["maker"], "builds", each["name"], source) for source, each in rows if each["maker"]]
        assert sorted(wiki.tags("category", "entity", "tag", "content", "source")) == sorted(tags)
        assert wiki.keys("company") == sorted({each["maker"] for _, each in rows} - {None})
        masses = {each["name"]: None for _, each in rows} | {e["name"]: e["mass"] for _, e in rows[::-1] if e["mass"]}
        assert [(row["key"], row.get("mass")) for row in wiki.table("ship")] == sorted(masses.items())
        before = wiki.store()
        wiki.fetch()
        assert wiki.store() == before


@pytest.mark.slow
def test_looking_up_a_linked_entity_does_not_reveal_it(wiki, api):
    server = api(lambda asked: {"name": asked.path[1:], "port": "Sol"})
    wiki.project.write("dmgen.toml", "[users.ann]")
    wiki.file("_s.json", [{"name": "Shade", "maker": "Hush"}])
    makers = f'[fetchers.makers]\nentity_url = "{server.url}/{{key}}"\ncategory = "company"\nkey = "name"'
    wiki.declare(f'path = "_s.json"\n{LINK}{makers}\n[tables.ship]\nallow = ["ann"]')
    wiki.fetch()
    wiki.fetch("Wiki.makers", "--entity", "Acme")
    assert (wiki.keys("company"), set(wiki.tags("entity"))) == (["Acme"], {("Acme",)})
    assert [row["key"] for row in wiki.table("company", "--as", "ann")] == ["Acme", "Hush"]
