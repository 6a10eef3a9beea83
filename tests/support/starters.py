"""Runs `dmgen init --from`, and reads what it wrote."""

import re


def start(project, source):
    """The program that `init` writes for a file, a folder or a URL."""
    result = project.run("init", "--from", source)
    assert result.status == 0, result.err
    return (project.root / "sites" / "index.dm").read_text(encoding="utf-8")


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n", encoding="utf-8")
    return path


def published(project, tmp_path, header, rows):
    """The program for a file of these rows, and the text of its site without the scripts that all sites have."""
    program = start(project, write_csv(tmp_path / "table.csv", header, rows))
    project.build()
    files = project.files()
    return program, "".join(files[name].decode() for name in files if re.search(r"\.html$|data-|search", name))


def evaluate(project, program, expression):
    """The value of an expression under the definitions and inputs of a program with one page."""
    body = program.partition("\npage ")[2].partition("\n")[2]
    definitions = re.split(r"(?m)^  (?:Row \{|[A-Z]\w+\(|\")", body)[0]
    return project.query("\n".join([*re.findall(r"(?m)^function .*", program), definitions, expression]))


def titles(program):
    return re.findall(r'\btitle = "([^"]*)"', program)
