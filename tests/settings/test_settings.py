import re

import pytest
from support.paths import DOCS

from dmgen.errors import DmError
from dmgen.settings.project import ProjectSettings, UserSettings, load_settings
from dmgen.settings.schema import setting_parsers
from dmgen.settings.service import FORMATS, TYPES, DefaultRange, TableSettings, load_service_settings
from dmgen.settings.theme import Theme


def project(folder, text):
    (folder / "dmgen.toml").write_text(text, encoding="utf-8")
    return load_settings(folder)


def service(folder, text):
    (folder / "service.toml").write_text(text, encoding="utf-8")
    return load_service_settings(folder)


def test_defaults_and_values(tmp_path):
    assert load_settings(tmp_path) == ProjectSettings()
    found = project(
        tmp_path, '\ufefftimezone = "Asia/Tokyo"\nlocale = "de_CH"\ncache_size = "1.5 GB"\n[users.a]\ngroups = ["ops"]'
    )
    assert found == ProjectSettings(
        timezone="Asia/Tokyo", locale="de-CH", cache_size=1_500_000_000, users={"a": UserSettings(("ops",))}
    )


def test_a_theme_is_a_mode_or_a_table(tmp_path):
    assert project(tmp_path, 'theme = "dark"').theme == project(tmp_path, '[theme]\nmode = "dark"').theme != Theme()


@pytest.mark.parametrize(
    ("load", "text", "parts"),
    [
        (project, '# titel = 1\ntitel = "x"', ["dmgen.toml:2:1", "`titel` is not a setting", "did you mean `title`"]),
        (project, 'timezone = "berlin"', ["did you mean `Europe/Berlin`"]),
        (project, 'timezone = "localtime"', ["is not a known time zone"]),
        (project, "title = 5", ["must be text"]),
        (project, 'title = "a"\nlocale = de', ["dmgen.toml:2:10", "not valid TOML"]),
        (project, "[users.a]\ngroups = []\n[users.b]\ngroup = []", ["dmgen.toml:4:1", "`users.b.group`"]),
        (project, "cache_size = 5", ['"2GB"']),
        (service, '[table.a]\npath = "x"', ["service.toml:1:2", "did you mean `tables`"]),
        (service, '[tables.a]\ndefault_range = { column = "t", lst = "9d" }', [":2:33", "did you mean `last`"]),
        (service, '[tables.a]\ndefault_range = { column = "t" }', ["needs `last`"]),
        (service, '[tables.a]\ndefault_range = { column = "t", last = "3 months" }', ['"90d"']),
        (service, '[tables.a]\npath = "x"\nurl = "y"', [":3:1", "one source"]),
        (service, '[tables.a]\ndatabase = "x"', ["either `table` or `sql`"]),
        (service, '[tables.a]\ntypes = { n = "integr" }', ["`tables.a.types.n`", "did you mean `int`"]),
        (service, '[tables.a]\ndate_format = "DD/MM/YYYY"', ['"%d/%m/%Y"']),
        (service, '[tables.a]\ndate_format = "%Y %Y"', ["twice"]),
        (service, '[tables.a]\ndate_format = "%s"', ["one column"]),
        (service, '[tables.a]\nencoding = "zip"', ["is not a known encoding"]),
        (service, 'token = "x"', ["needs `url`"]),
        (service, "[tables.a]\nallow = [1]", ["`tables.a.allow` must be text"]),
    ],
    ids=range(20),
)
def test_an_error_gets_its_location_and_a_hint(tmp_path, load, text, parts):
    with pytest.raises(DmError) as caught:
        load(tmp_path, text)
    assert [part for part in parts if part not in str(caught.value)] == []


def test_a_quoted_line_shows_no_password(tmp_path):
    with pytest.raises(DmError) as caught:
        service(tmp_path, '[tables.a]\ndatabse = "postgresql://me:hunter2@db/x?password=hunter2"')
    assert "databse" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_the_docs_list_every_setting_and_no_other():
    text = (DOCS / "settings.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", text)) == {
        *setting_parsers(ProjectSettings),
        *setting_parsers(TableSettings),
    }
    assert [
        word
        for word in (*FORMATS, *TYPES, *setting_parsers(DefaultRange), *setting_parsers(UserSettings))
        if f"`{word}`" not in text
    ] == []
    manual = "".join(path.read_text(encoding="utf-8") for path in DOCS.glob("*.md"))
    assert [key for key in setting_parsers(Theme) if f"`{key}`" not in manual] == []


def test_a_message_never_quotes_a_token(project):
    project.write("sources/S/service.toml", 'url = "http://127.0.0.1:1"\ntoken = "hush-hush" extra')
    message = project.query_error('Table("S.t")')
    assert "service.toml:2" in message and "hush" not in message
