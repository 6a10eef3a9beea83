"""The page's own words: their catalogue, their language and their overrides."""

import json
import re

import pytest
from support.browser import ready
from support.paths import REPOSITORY

from dmgen.settings.words import PLACEHOLDER, built_in_translations, catalogue
from dmgen.site import templating
from dmgen.views.words import Translator

LANGUAGES = {"de", "fr", "es", "pt", "ja", "zh", "zh-Hant"}
CALL = re.compile(r'translate\(\s*("(?:[^"\\\n]|\\.)*")\s*[,)]')
MARKUP = "'\"><x-y>"
PROGRAM = """
    input when = DateRange(t:day, presets = [30d])
    input kind = MultiSelect(t:kind)
    shown = t |> Where(:day in when and :kind in kind)
    "{when}[^1]\\n\\n[^1]: x"
    Value(Sum(shown:n), compare = Previous(when))
    Bar(shown, x = :kind, y = Sum(:n))
    Grid(shown, totals = true)
"""
TABLE = "day,kind,n\n" + "".join(f"2024-{n % 12 + 1:02}-01,{'ab'[n % 2] if n else ''},{n}\n" for n in range(40))


def words_in(*patterns):
    paths = [path for pattern in patterns for path in REPOSITORY.glob(pattern) if not path.name.endswith(".min.js")]
    return {json.loads(literal) for path in paths for literal in CALL.findall(path.read_text(encoding="utf-8"))}


def page_words(path):
    return json.loads(re.search(r'id="dmgen-page">(.*?)</script>', path.read_text(encoding="utf-8"))[1])["words"]


def test_the_catalogue_has_exactly_the_words_in_the_code():
    used = words_in("dmgen/**/*.py", "templates/**/*.html", "templates/scripts/**/*.js")
    assert len(used) > 50
    assert sorted(used - set(catalogue())) == [], "add these to dmgen/settings/words.toml"
    assert sorted(set(catalogue()) - used) == [], "remove these from dmgen/settings/words.toml"


def test_each_word_is_in_every_language_with_the_same_placeholders():
    for english, forms in catalogue().items():
        assert set(forms) - {"pt-PT"} == LANGUAGES, english
        for text in forms.values():
            assert text.strip() and sorted(PLACEHOLDER.findall(text)) == sorted(PLACEHOLDER.findall(english)), text


def test_every_word_of_the_scripts_is_found_in_a_minified_one():
    translator = Translator(dict.fromkeys(catalogue(), "x"))
    names = [path.name.removesuffix(".min.js") for path in (REPOSITORY / "templates/scripts").glob("*.min.js")]
    found = {english for name in names if name != "query" for english in translator.used_by(templating.script(name))}
    assert words_in("templates/scripts/**/*.js") - found == set()


@pytest.mark.parametrize(
    ("locales", "expected"),
    [
        ("en en-GB nl", None),
        ("de de-CH DE-at", "Seiten durchsuchen"),
        ("pt pt-BR", "Buscar páginas"),
        ("pt-PT pt-AO", "Pesquisar páginas"),
        ("zh zh-CN zh-Hans zh-Hans-HK", "搜索页面"),
        ("zh-TW zh-Hant zh-HK zh-Hant-CN", "搜尋頁面"),
    ],
)
def test_a_locale_chooses_its_language(locales, expected):
    assert {built_in_translations(locale).get("Search pages") for locale in locales.split()} == {expected}


def test_the_build_and_the_scripts_follow_the_locale_and_the_overrides(build, visit):
    settings = 'locale = "de"\n[words]\n"Last {count} days" = "{count} Tage"'
    page = visit(build(PROGRAM, {"dmgen.toml": settings}, t=TABLE) / "index.html")
    assert page.locator(".prose p").first.inner_text().startswith("30 Tage")
    assert page.locator("tfoot").inner_text().startswith("Gesamt")
    page.evaluate("dmgen.set({when: ''})")
    assert page.locator(".prose p").first.inner_text().startswith("Alle")
    page.get_by_label("Seiten durchsuchen").fill("zzz")
    assert page.locator(".search [role=status]").inner_text() == "Keine Seite gefunden"


def test_a_page_carries_only_the_words_of_its_scripts(build):
    files = {"sites/plain.dm": '"Text"'}
    assert page_words(build(PROGRAM, files, t=TABLE) / "index.html") == {}
    site = build(None, files | {"dmgen.toml": 'locale = "ja"'})
    plain, full = (set(page_words(site / name / "index.html")) for name in ("plain", "."))
    assert "No page matches" in plain and plain < full and "Skip to content" not in full
    assert plain.isdisjoint(words_in("templates/scripts/page/grid/*.js") - words_in("templates/scripts/page/*.js"))


def test_a_whole_language_can_be_supplied_and_stays_text(build, visit):
    words = "".join(f"{json.dumps(each)} = {json.dumps(MARKUP + each)}\n" for each in catalogue())
    files = {"dmgen.toml": f'locale = "nl"\nnavigation = "sidebar"\n[words]\n{words}', "sites/log.dm": "x = 1"}
    site = build(PROGRAM, files, t=TABLE)
    page = visit(site / "index.html", "when=30d&kind=gone")
    page.locator(".search input").fill("zzz")
    page.locator(".search [role=status]").wait_for()
    page.evaluate("dmgen.set({when: '', kind: ['a', 'b']})")
    page.locator(".picker summary").last.click()
    ready(page)
    assert "<x-y>Total" in page.locator("tfoot").inner_text()
    assert page.locator("x-y").count() == 0
    for path in site.rglob("*.html"):
        assert "<x-y>" not in re.sub(r"(?s)<script.*?</script>", "", path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize(
    ("line", "message", "hint"),
    [
        ('"Serch rows" = "x"', "is not one of the page's own words", "did you mean `Search rows`"),
        ('"Zzz" = "x"', "is not one of the page's own words", "words.toml"),
        ('"Last {count} days" = "{n} Tage"', "has no placeholder `{n}`", "`{count}`"),
        ('"All" = "{n}"', "has no placeholder `{n}`", "it takes no values"),
        ('"All" = 1', "must be text", ""),
    ],
)
def test_a_wrong_override_is_a_located_error(build_error, line, message, hint):
    said = build_error("1", {"dmgen.toml": f"[words]\n{line}"})
    assert said.startswith("dmgen.toml:2:") and message in said and hint in said
