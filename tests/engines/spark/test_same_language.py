"""The language's corpus, the random pipelines and the TPC-H programs print the same bytes on both engines."""

import shutil
from decimal import localcontext
from random import Random

import pytest
from language.test_corpus import CORPUS, TABLES, cases
from language.test_pipelines import synthetic_sources
from language.test_tpch import SCALE
from language.tpch.timing import GENERATOR, lay_out
from support.oracle.pipelines import Pipelines
from support.seeds import seeds

CASES_PER_SEED = 20


@pytest.fixture(scope="module")
def corpus(make_project):
    project = make_project()
    shutil.copytree(CORPUS / "sources", project.root / "sources")
    return project


@pytest.fixture(scope="module")
def tpch(make_project):
    project = make_project()
    lay_out(project.root, SCALE)
    return project


@pytest.mark.parametrize(("program", "kind", "expected"), list(cases()))
def test_corpus(corpus, on_both, program, kind, expected):
    assert on_both(corpus, TABLES + program).status == (kind == "!")


@pytest.mark.parametrize("seed", seeds(2))
def test_random_pipelines(project, on_both, seed):
    random = Random(seed)
    pipelines = Pipelines(random, synthetic_sources(project, random))
    for _ in range(CASES_PER_SEED):
        with localcontext(prec=60):
            assert on_both(project, pipelines.pipeline(random.randint(1, 6)).text).status == 0


@pytest.mark.skipif(not GENERATOR, reason="tpchgen-cli is not installed")
@pytest.mark.parametrize("number", range(1, 23))
def test_tpch(tpch, on_both, number):
    assert on_both(tpch, (tpch.root / "sites" / f"q{number:02}.dm").read_text(encoding="utf-8")).status == 0
