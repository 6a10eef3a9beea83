"""The page's evaluator gives DuckDB's answers, for random views in random states of their inputs."""

from random import Random

import pytest
from support.oracle.filtered_tables import write_tables
from support.oracle.filtered_views import ViewWriter
from support.oracle.page_queries import answer_views, assert_same
from support.seeds import seeds

from dmgen.plan.nodes import Consent

pytestmark = pytest.mark.slow

# The tests have over 250 views between them, and so over 1,000 pairs of a plan and a state.
VIEWS = 29
STATES = 4


def compare(project, seed, *, rows=120, views=VIEWS, page="{}", page_conditions=(), enumerated=()):
    random = Random(seed)
    writer = ViewWriter(random, is_large=rows > 1_000, page_conditions=page_conditions)
    sources = set()
    while len(sources) < views:
        sources.add(writer.view())
    program = write_tables(project, seed, rows) + page.format("\n".join(sorted(sources)))
    consent = Consent.ROWS if seed % 2 else Consent.ALL_GROUPS
    answers = answer_views(project, program, random, states=STATES, consent=consent, enumerated=enumerated)
    assert_same(answers)
    assert enumerated or len({answer.source for answer in answers}) == views
    # Two engines that both found no rows would agree too.
    assert sum(bool(answer.duckdb) for answer in answers) > len(answers) / 4


@pytest.mark.parametrize("seed", seeds(6))
def test_views(project, seed):
    compare(project, seed)


@pytest.mark.parametrize("seed", seeds(2))
def test_views_on_a_page_for_each_value(project, seed):
    page = 'page "{{part}}" at "parts/{{part}}" for part in ["a", "c"] {{\n{}\n}}'
    compare(project, 1_000 + seed, page=page, page_conditions=[":h != part"])


@pytest.mark.parametrize("seed", seeds(1))
def test_views_with_inputs_that_the_build_enumerates(project, seed):
    compare(project, 2_000 + seed, views=12, enumerated=("least", "on", "flag", "word", "one"))


@pytest.mark.parametrize("seed", seeds(1))
def test_views_of_a_table_of_several_chunks(project, seed):
    compare(project, 3_001 + seed, rows=20_000, views=10)
