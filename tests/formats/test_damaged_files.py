"""However a file is damaged, it gives a table or a message."""

import random
from contextlib import suppress

import pytest
from source_files import arrow

from dmgen.errors import DmError

SAMPLES = {
    "csv": 'Title\n\nid,day,price,note\n1,03/04/2017 10:30,"$1,234.50",x\n'
    '2,13 Apr 2017,5%,"a ""b"""\n007,2017-07-04T10:30Z,1e3,\nTotal,,3,\n',
    "json": '[{"a": 1.50, "b": {"c": [1, "2017-07-04", null]}}, {"a": 1e5, "b": {"d": true}, "e": [[1], []]}]',
    "jsonl": '{"a": 1, "b": ["x"]}\n{"a": "2", "c": {"d": 12345678901234567890}}\n[1, 2]\n',
    "log": '::1 - u [04/Jul/2017:14:30:00 +0200] "GET /a?b HTTP/1.1" 200 5 "-" "a \\"b\\" \\xC3"\n' * 2
    + '{"ts": 1499171400.5, "status": 200, "duration": 0.1, "uri": "/"}\n'
    + "#Fields: date time cs-uri-stem cs-uri-query time-taken\n2017-07-04 12:30:00 /b c 4\n",
    "xlog": "a=1:deathdate=20191206:starttime=1575647272\nname=x\ta=2.5\tendtime=5\n",
    "sql": "CREATE TABLE a (n serial, s text DEFAULT 'x', b bool);\nINSERT INTO a (s) VALUES (E'a\\n'), (char(10));\n"
    "COPY a (n, s, b) FROM stdin;\n1\t\\N\tt\n\\.\n",
}
PIECES = [*(bytes([byte]) for byte in b"\"'\\,;:=\t\n\r -.09e[]{}()#%$\0\xff"), "é".encode(), b"9" * 40, b"\xff\xfe"]


@pytest.mark.parametrize("extension", SAMPLES)
def test_no_damage_gives_a_traceback(sources, extension):
    chance = random.Random(extension)
    assert arrow(sources.read(SAMPLES[extension], 'table = "a"' if extension == "sql" else "", extension)).num_rows > 1
    for _ in range(60):
        data = bytearray(SAMPLES[extension].encode())
        for _ in range(chance.randint(1, 4)):
            start, other = (chance.randrange(len(data) + 1) for _ in "12")
            data[start : start + chance.choice([0, 1, 1, 5, 40])] = chance.choice(
                [b"", data[other : other + 9], chance.choice(PIECES), chance.choice(PIECES)]
            )
        sources.write(f"t.{extension}", bytes(data))
        with suppress(DmError):
            arrow(sources.load()).validate(full=True)
