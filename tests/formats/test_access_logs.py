import json
import random
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal as D

import pytest
from support.source_files import arrow, columns

LINE = '192.0.2.1 - frank [04/Jul/2017:14:30:00 +0200] "GET /a?b=1 HTTP/1.1" 200 512 "https://example.org/" "Agent 1.0"'
HIT = {
    "time": datetime(2017, 7, 4, 12, 30, tzinfo=UTC),
    "address": "192.0.2.1",
    "user": "frank",
    "method": "GET",
    "url": "/a?b=1",
    "path": "/a",
    "status": 200,
    "bytes": 512,
    "referrer": "https://example.org/",
    "agent": "Agent 1.0",
}


def hits(sources, content, settings=""):
    return arrow(sources.read(content, settings, "log")).to_pylist()


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("14:30:00 +0200", "12:30:00 +0000", {}),
        ("04/Jul/2017:14:30:00 +0200", "03/Jul/2017:23:59:00 -1231", {}),
        ("192.0.2.1", "2001:db8::1", {"address": "2001:db8::1"}),
        ('1.0"', '1.0" "198.51.100.1, 203.0.113.9"', {}),
        ('1.0"', '1.0" 0.003\r', {}),
        ("512", "-", {"bytes": 0}),
        ("frank", "-", {"user": None}),
        ("frank", "frank n furter", {"user": "frank n furter"}),
        ("Agent 1.0", r"say \"hi\" \\", {"agent": 'say "hi" \\'}),
        ("Agent 1.0", r"\x22K\xC3\xB6ln\x22 \x1B\xFF", {"agent": r'"Köln" \x1B\xff'}),
        ("Agent 1.0", "Köln", {"agent": "Köln"}),
        ("Agent 1.0", "", {"agent": None}),
        (" HTTP/1.1", "", {}),
        ("HTTP/1.1", "HTTP/2", {}),
        ("GET /a?b=1 HTTP/1.1", "-", {"method": None, "url": None, "path": None}),
        ("GET /a?b=1 HTTP/1.1", r"\x16\x03 \x01", {"method": None, "url": r"\x16\x03 \x01", "path": r"\x16\x03 \x01"}),
        ("/a?b=1", "/a b", {"url": "/a b", "path": "/a b"}),
        ("/a?b=1", "http://example.org/a?b", {"url": "http://example.org/a?b"}),
        ("/a?b=1", "/a?" + "x" * 10_000, {"url": "/a?" + "x" * 10_000}),
        (' "https://example.org/" "Agent 1.0"', "", {"referrer": None, "agent": None}),
        ("192.0.2.1", "\0" * 4 + "192.0.2.1", {}),
        ("192.0.2.1", "example.org:443 192.0.2.1", {}),
    ],
    ids=range(22),
)
def test_what_servers_really_write(sources, old, new, changes):
    table = sources.read(f"{LINE}\n{LINE.replace(old, new)}\n{LINE}\n", extension="log")
    assert arrow(table).to_pylist() == [HIT, HIT | changes, HIT]
    assert table.notes == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_log_that_an_editor_saved(sources, encoding, end):
    assert hits(sources, f"{LINE}{end}{end}{LINE}".encode(encoding)) == [HIT, HIT]


def test_raw_bytes_from_a_client_stay_visible(sources):
    assert hits(sources, LINE.encode().replace(b"Agent", b"\xff\xfe") + b"\n") == [HIT | {"agent": r"\xff\xfe 1.0"}]


def test_a_line_cut_off_anywhere_is_skipped_and_never_misread(sources):
    cut_off = [LINE[:cut] + after for cut in range(11, len(LINE)) for after in ("", LINE)]
    # A line that is cut after its size field is a valid line in the common format.
    cut_off = [line for line in cut_off if not line.rstrip().endswith((" 5", " 51", " 512"))]
    table = sources.read("".join(f"{line}\n" for line in [LINE] * 3000 + cut_off + [LINE]), extension="log")
    found = arrow(table).to_pylist()
    assert (len(found), [hit for hit in found if hit != HIT]) == (3001, [])
    assert table.notes == (f"t.log: skipped {len(cut_off)} lines that could not be read (the first is line 3001)",)


@pytest.mark.parametrize(
    "wrong", ["31/Jun/2017:14:30:00", "04/Jux/2017:14:30:00", "04/Jul/2017:24:30:00", "04/Jul/2017:14:3x:00"]
)
def test_an_impossible_time_is_not_rolled_over(sources, wrong):
    assert hits(sources, f"{LINE}\n{LINE.replace('04/Jul/2017:14:30:00', wrong)}\n") == [HIT]


def test_a_file_that_is_no_access_log_is_an_error(sources):
    message = sources.error("\nINFO started\nINFO stopped\n", extension="log")
    assert "line 2 is `INFO started`" in message
    assert "log_format" in message


def test_an_empty_log_has_its_columns(sources):
    assert columns(sources.read("", extension="log")) == {name: [] for name in HIT}


NGINX = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"'
)
APACHE = r"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-agent}i\""


@pytest.mark.parametrize(
    ("log_format", "ending", "extras"),
    [
        (NGINX + " $request_time", " 0.250", {"duration": D("0.25"), "request_time": D("0.25")}),
        (
            f"log_format main '{NGINX} '\n  'ut=\"$upstream_response_time\" $request_length $http_x_forwarded_for';",
            ' ut="0.100, 0.025" 77 198.51.100.1, 203.0.113.9',
            {
                "upstream_response_time": D("0.125"),
                "request_length": 77,
                "http_x_forwarded_for": "198.51.100.1, 203.0.113.9",
            },
        ),
        (APACHE + " %D", " 1500", {"duration": D("0.0015")}),
        (f'LogFormat "{APACHE} %{{ms}}T %{{X-Trace}}i" timed', " 7 -", {"duration": D("0.007"), "http_x_trace": None}),
    ],
    ids=range(4),
)
def test_a_declared_format(sources, log_format, ending, extras):
    assert hits(sources, f"{LINE}{ending}\n", f"log_format = {json.dumps(log_format)}") == [HIT | extras]


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        ("$time_iso8601|$request_method|$uri|$args|$status", "2017-07-04T14:30:00+02:00|GET|/a|b=1|200"),
        ("$msec\t$status\t$request", "1499171400.000\t200\tGET /a?b=1 HTTP/1.1"),
        ("%{%Y-%m-%d %H:%M:%S}t %m %U%q %s", "2017-07-04 12:30:00 GET /a?b=1 200"),
    ],
)
def test_a_custom_format(sources, log_format, line):
    (hit,) = hits(sources, f"{line}\n", f"log_format = {json.dumps(log_format)}")
    assert hit == dict.fromkeys(HIT) | {name: HIT[name] for name in ("time", "method", "url", "path", "status")}


def test_iis_with_fields_that_change_midway(sources):
    content = (
        "#Software: Microsoft Internet Information Services 10.0\r\n"
        "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query cs-username c-ip cs(User-Agent) cs(Referer)"
        " sc-status sc-bytes time-taken\r\n"
        "2017-07-04 12:30:00 203.0.113.5 GET /a b=1 frank 192.0.2.1 Agent+1.0 https://example.org/ 200 512 15\r\n"
        "#Fields: date time cs-uri-stem sc-status\r\n"
        "2017-07-04 12:30:00 /b 404\r\n"
    )
    (sources.root / "dmgen.toml").write_text('timezone = "Asia/Tokyo"')
    first, second = hits(sources, content)
    assert first == HIT | {"s_ip": "203.0.113.5", "duration": D("0.015")}
    assert (second["url"], second["status"], second["agent"]) == ("/b", 404, None)


NGINX_JSON = {"time_local": "04/Jul/2017:14:30:00 +0200", "remote_addr": "192.0.2.1", "remote_user": "frank"}
NGINX_JSON |= {"request": "GET /a?b=1 HTTP/1.1", "status": "200", "body_bytes_sent": "512"}
NGINX_JSON |= {"http_referer": "https://example.org/", "http_user_agent": "Agent 1.0", "request_time": "0.250"}
HEADERS = {"User-Agent": ["Agent 1.0"], "Referer": ["https://example.org/"], "Cookie": ["secret"], "Date": ["x"]}
CADDY = {
    "ts": 1499171400.0,
    "request": {"remote_ip": "192.0.2.1", "method": "GET", "uri": "/a?b=1", "headers": HEADERS},
}
CADDY |= {"user_id": "frank", "duration": 0.25, "size": 512, "status": 200, "resp_headers": {"Date": ["x"]}}


@pytest.mark.parametrize("record", [NGINX_JSON, CADDY], ids=["nginx", "Caddy"])
def test_json_lines(sources, record):
    table = sources.read(f'{json.dumps(record)}\n{{"torn\n{json.dumps(record)}\n', extension="log")
    assert arrow(table).to_pylist() == [HIT | {"duration": D("0.25"), "request_time": D("0.25")}] * 2
    assert "line 2" in table.notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_random_hits_are_read_back(sources, seed):
    rng, lines, expected = random.Random(seed), [], []
    for _ in range(2000):
        zone = timezone(timedelta(minutes=rng.randrange(-720, 720, 30)))
        time = datetime.fromtimestamp(rng.randrange(2**31), zone)
        agent, referrer = ("k" + "".join(rng.choices('a "\\[]é-', k=rng.randrange(150))) for _ in "12")
        url = "/" + "".join(rng.choices('ab"\\%', k=rng.randrange(70)))
        status, size = rng.randrange(100, 600), rng.randrange(10 ** rng.randint(1, 12))
        quoted = [json.dumps(each, ensure_ascii=False) for each in (f"GET {url} HTTP/1.0", referrer, agent)]
        lines.append(
            f"192.0.2.1 - frank [{time:%d/%b/%Y:%H:%M:%S %z}] {quoted[0]} {status} {size} {quoted[1]} {quoted[2]}\n"
        )
        changes = {"time": time, "url": url, "path": url, "status": status, "bytes": size}
        expected.append(HIT | changes | {"referrer": referrer, "agent": agent})
    assert hits(sources, "".join(lines)) == expected


def caddy_line(logger="http.log.access.log0", **request):
    return json.dumps(CADDY | {"logger": logger, "request": request | {"method": "GET", "uri": "/"}}) + "\n"


@pytest.mark.parametrize(
    ("request_fields", "address"),
    [
        ({"remote_addr": "192.0.2.1:5050"}, "192.0.2.1"),
        ({"remote_addr": "[2001:db8::7]:5050"}, "2001:db8::7"),
        ({"remote_ip": "2001:db8::7:5050", "remote_port": "1"}, "2001:db8::7:5050"),
        ({"remote_ip": "10.0.0.1", "client_ip": "192.0.2.1"}, "192.0.2.1"),
        ({"client_ip": "192.0.2.1", "remote_ip": "10.0.0.1"}, "192.0.2.1"),
    ],
)
def test_caddys_address_is_the_visitors_without_a_port(sources, request_fields, address):
    content = caddy_line(**request_fields) + caddy_line(remote_ip="::1")
    assert [hit["address"] for hit in hits(sources, content)] == [address, "::1"]


def test_a_request_that_caddy_also_logs_as_an_error_is_one_hit(sources):
    assert len(hits(sources, caddy_line("http.log.error.log0") + caddy_line())) == 1


@pytest.mark.parametrize("start", ["192.0.2.1, 10.0.0.1", "192.0.2.1:80, 10.0.0.1, ::1", "192.0.2.1,10.0.0.1"])
def test_a_list_of_proxies_in_place_of_the_address(sources, start):
    assert hits(sources, f"{LINE}\n{LINE.replace('192.0.2.1', start)}\n") == [HIT, HIT]


@pytest.mark.parametrize("seed", range(4))
def test_unquoted_lists_anywhere_in_a_declared_format(sources, seed):
    rng = random.Random(seed)
    items = {
        "http_x_forwarded_for": ["198.51.100.1", "2001:db8::", "unknown"],
        "upstream_addr": ["10.0.0.1:80", "unix:/run/app.sock", "[::1]:80"],
        "upstream_status": ["502", "200", "-"],
        "upstream_response_time": ["0.250", "1.001", "-"],
    }
    order, lines, expected = rng.sample([*items, "line"], 5), [], []
    for _ in range(200):
        chosen = {name: rng.choices(values, k=rng.randint(1, 4)) for name, values in items.items()}
        texts = {name: rng.choice([", ", " : "]).join(values) for name, values in chosen.items()}
        lines.append(" ".join(texts.get(name, LINE) for name in order) + "\n")
        times = [D(each) for each in chosen["upstream_response_time"] if each != "-"]
        texts = {name: None if text == "-" else text for name, text in texts.items()}
        expected.append(HIT | texts | {"upstream_response_time": sum(times) if times else None})
    log_format = " ".join(NGINX if name == "line" else f"${name}" for name in order)
    assert hits(sources, "".join(lines), f"log_format = {json.dumps(log_format)}") == expected


def test_a_forwarded_address_that_ends_in_a_comma(sources):
    settings = f"log_format = '{NGINX} $http_x_forwarded_for $request_length'"
    assert hits(sources, f"{LINE} ::1, 7\n", settings) == [HIT | {"http_x_forwarded_for": "::1,", "request_length": 7}]


BALANCED = (
    "2017-07-04T12:30:00.000000Z shop 192.0.2.1:2817 10.0.0.1:80 0.001 0.200 0.049 200 200 34 512"
    ' "GET https://example.org:443/a?b=1 HTTP/2.0"'
)
TLS = ' "Agent 1.0" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2'
TRACE = ' arn:aws:elasticloadbalancing:eu-west-1:1:targetgroup/a/1 "Root=1-2-3"'
RULES = ' "example.org" "-" 0 2017-07-04T12:29:59.750000Z "waf,forward"'


@pytest.mark.parametrize(
    "line",
    [
        BALANCED,
        BALANCED + TLS,
        f"h2 {BALANCED}{TLS}{TRACE}",
        f"https {BALANCED}{TLS}{TRACE}{RULES}",
        f'h2 {BALANCED}{TLS}{TRACE}{RULES} "-" "-" "10.0.0.1:80 10.0.0.2:80" "200 200" "-" "-" TID_1 "-" "-" "-"',
    ],
    ids=range(5),
)
def test_aws_load_balancers_need_no_setting(sources, line):
    answer = "10.0.0.1:80 0.001 0.200 0.049 200 200"
    changes = [
        (answer, "- -1 -1 -1 503 -"),
        (answer, "10.0.0.1:80 0.001 -1 -1 504 -"),
        ("192.0.2.1", "2001:db8::7"),
        ("192.0.2.1", "[2001:db8::7]"),
        ("GET https://example.org:443/a?b=1 HTTP/2.0", "- - - "),
    ]
    table = sources.read("".join(f"{line.replace(*change)}\n" for change in [*changes, ("", "")]), extension="log")
    found = columns(table)
    assert table.notes == ()
    assert found["address"] == ["192.0.2.1"] * 2 + ["2001:db8::7"] * 2 + ["192.0.2.1"] * 2
    assert found["status"] == [503, 504, 200, 200, 200, 200]
    assert found["target_status_code"] == [None, None, 200, 200, 200, 200]
    assert found["duration"] == [None, None] + [D("0.25")] * 4
    assert found["request_processing_time"] == [None] + [D("0.001")] * 5
    assert found["path"] == ["/a"] * 4 + [None, "/a"]
    assert (found["time"][-1], found["bytes"][-1], found["received_bytes"][-1]) == (HIT["time"], 512, 34)
    assert found["agent"][-1] == ("Agent 1.0" if TLS in line else None)
    assert found.get("actions_executed", [None])[-1] == ("waf,forward" if RULES in line else None)
