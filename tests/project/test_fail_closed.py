"""An error in the settings or in a program's header never opens what a rule or an audience closes."""


def test_a_misspelt_rule_beside_a_service_that_is_broken(project):
    project.write("sources/T/salaries.csv", "a\n1\n")
    project.write("sources/T/other.csv", "a\n2\n")
    project.write("sources/T/service.toml", '[tables.salary]\nallow = ["hr"]\n')
    project.write("sources/T/service.py", "import no_such_module")
    assert "did you mean `salaries`" in project.query_error('Table("T.salaries")')
    assert project.query('Table("T.other")') == [{"a": 2}]


def test_a_program_whose_audience_cannot_be_parsed(project):
    project.write("sites/p.dm", 'program "S" for ["staff"\nsecret = "hidden"\nsecret + nothing\n')
    for arguments in (["build"], ["console", "p"], ["query", 'import "p.dm"; secret']):
        message = project.error(*arguments)
        assert "never closed" in message and "secret" not in message.replace('"p.dm"; secret', "")
