"""The files that a restricted program names are as restricted as it is."""

import pytest

CHART = 'VegaLite(Select(0..2, x = :value), "/plan.json")'


@pytest.mark.slow
def test_naming_a_restricted_programs_file_does_not_open_it(project, servers):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["hr"]\n')
    for name in ("pay.pdf", "logo.svg", "photos/ann.png", "draft.pdf"):
        project.write(f"sites/{name}", f"content of {name}")
    project.write("sites/plan.json", '{"mark": "point", "title": "Takeover"}')
    links = 'n = "ann"\n"[Pay](pay.pdf) ![Logo](logo.svg) ![Photo](photos/{n}.png)"'
    project.write("sites/hr.dm", f'program "HR" for ["hr"]\n{links}\n{CHART}')
    project.write("sites/own.dm", '"[Draft](draft.pdf)"\n# dmgen: private to owner\n')
    project.write("sites/index.dm", '"![Logo](logo.svg)"')
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")
    for path, is_open in [("pay.pdf", False), ("photos/ann.png", False), ("draft.pdf", False), ("logo.svg", True)]:
        name = bob.new_program(f'"[Link](/{path})"', public=True)
        assert (bob.get(f"/{name}/").status == 200) == is_open
        assert (bob.get(f"/{path}").text == f"content of {path}") == is_open
    assert "no file" in bob.console(CHART)["error"]
    assert "Takeover" in alice.console(CHART)["html"]
    assert alice.get("/untitled/").status == 200
    assert alice.get("/pay.pdf").text == "content of pay.pdf"
    project.build()
    assert [path for path, content in project.files().items() if content.startswith(b"content of")] == ["logo.svg"]
