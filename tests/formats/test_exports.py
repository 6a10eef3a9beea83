"""Synthetic files in the layouts that statistical offices, survey tools, brokers and web analytics export."""

import random
from datetime import date
from decimal import Decimal as D

import pytest
from support.source_files import columns, rows

from dmgen.formats import blocks


def test_eurostat_flags_and_missing_figures(sources):
    content = (
        "freq,unit,geo\\TIME_PERIOD\t2018 \t2019 \t2020 \t2021 \r\n"
        "A,PC,AT\t12.3 bep\t110 p\t: \t1.234 e\r\n"
        "A,PC,BE\t: c\t200 \t: @C\t: \r\n"
        "A,PC,BG\t-0.5 \t60 u\t: z\t2.5 \r\n"
    )
    table = sources.read(content, extension="tsv")
    assert columns(table) == {
        "freq,unit,geo\\TIME_PERIOD": ["A,PC,AT", "A,PC,BE", "A,PC,BG"],
        "2018": [D("12.3"), None, D("-0.5")],
        "2019": [110, 200, 60],
        "2020": [None] * 3,
        "2021": [D("1.234"), None, D("2.5")],
    }
    assert "4 cells with a flag, such as p for provisional, read without it" in table.notes


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("k,v\na,110 p\nb,:\nc,5\n", [110, None, 5]),
        ("k,v\na,5 m\nb,7\nc,8\n", ["5 m", "7", "8"]),
        ("k,v\na,1\nb,x\nc,8\n", ["1", "x", "8"]),
        ("k,v\na,<1\nb,3\nc,<1\n", [0, 3, 0]),
        ("k,v\na,<1%\nb,30%\n", [0, D("0.3")]),
        ("k,v\na,<1\nb,0.4\nc,2.5\n", ["<1", "0.4", "2.5"]),
        ("k,v\na,<1\nb,1-2\nc,3+\n", ["<1", "1-2", "3+"]),
        ('k,v\na,"+ $1,150.00"\nb,- $220.00\nc,$ -5.00\n', [D(1150), D(-220), D(-5)]),
        ("k;v\na;- 220,50 €\nb;+ 3,00 €\n", [D("-220.5"), D(3)]),
        ("k,v\na,- 5\nb,- 6\n", ["- 5", "- 6"]),
    ],
)
def test_annotated_figures(sources, content, expected):
    assert columns(sources.read(content))["v"] == expected


GENESIS_FOOTER = '__________\n"Bis 1989:\n\nnur West; 12 Kreise."\n{}© Amt, 2021\nStand: 21.07.2021 / 10:00:00\n'


@pytest.mark.parametrize("notes", [0, 900])
def test_a_genesis_table(sources, notes):
    content = (
        "GENESIS-Tabelle: 61111-0002\nPreisindex: Land, Monate;;;;\nPreisindex für das Land;;;;\nLand;;;;\n"
        ";;Preisindex;Veränderung zum Vorjahr;Veränderung zum Vormonat\n;;2015=100;in (%);in (%)\n"
        "2020;November;99,0;x;.\n;Dezember;99,5;+0,5;-\n2021;Januar;(100,1);-0,6;/\n;Februar;...;...;+1,2\n"
    ) + GENESIS_FOOTER.format("Eine lange Fußnote, die über viele Zeilen geht.\n" * notes)
    assert columns(sources.read(content.encode("cp1252"))) == {
        "column_1": [2020, 2020, 2021, 2021],
        "column_2": ["November", "Dezember", "Januar", "Februar"],
        "Preisindex": [D(99), D("99.5"), D("100.1"), None],
        "Veränderung zum Vorjahr": [None, D("0.5"), D("-0.6"), None],
        "Veränderung zum Vormonat": [None, None, None, D("1.2")],
    }


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (";Geschlecht;;\n;männlich;weiblich;Insgesamt\n;Anzahl;Anzahl;Anzahl", ["männlich", "weiblich", "Insgesamt"]),
        (";Stichtag;;\n;31.12.2018;31.12.2019;31.12.2020", [f"Stichtag 31.12.{2018 + n}" for n in range(3)]),
        (";2019;2019;2020\n;Männer;Frauen;Männer", ["2019 Männer", "2019 Frauen", "2020 Männer"]),
        (";2019;;2020\n;November;Dezember;Januar", ["2019 November", "2019 Dezember", "2020 Januar"]),
        (";Ost;;West\n;2019;2020;2019", ["Ost 2019", "Ost 2020", "West 2019"]),
        (";Gäste;Gäste;Betten\n;Anzahl;Prozent;Anzahl", ["Gäste Anzahl", "Gäste Prozent", "Betten Anzahl"]),
        (";Ernte;Fläche;Ertrag\n;dt;ha;dt/ha", ["Ernte dt", "Fläche ha", "Ertrag dt/ha"]),
    ],
)
def test_genesis_headers(sources, header, names):
    content = f"Tabelle: 12411-0010\nBevölkerung: Länder, Stichtag;;;\n{header}\nNord;x;x;x\nSüd;4;5;9\nOst;6;7;13\n"
    table = sources.read(content + GENESIS_FOOTER.format(""))
    assert table.schema.names == ["column_1", *names]
    assert rows(table) == [("Nord", None, None, None), ("Süd", 4, 5, 9), ("Ost", 6, 7, 13)]


@pytest.mark.parametrize(
    ("title", "owner"), [("GENESIS-Tabelle: Temporär", "Amt"), ("Preise;;;", "Statistisches Bundesamt")]
)
def test_a_genesis_table_is_known_by_its_title_or_its_copyright(sources, title, owner):
    content = f"{title}\nLand;;;\n;;Index;Rate\n1991;Januar;61,0;x\n;Februar;61,2;(0,3)\n_____\n(C)opyright {owner}\n"
    assert rows(sources.read(content)) == [(1991, "Januar", 61, None), (1991, "Februar", D("61.2"), D("0.3"))]


def test_sparse_rows_below_a_rule_or_a_blank_line_are_data(sources):
    assert columns(sources.read("task,who,state\nA,Ann,done\n-----,,\nC,,\nD,,\n"))["task"] == ["A", "-----", "C", "D"]
    tasks = "task,who,hours\nA,Ann,1\nB,Bob,2\n\n{},,\n" + "Idea,,\n" * 100
    assert len(rows(sources.read(tasks.format("Call the bank about it")))) == 103
    assert len(rows(sources.read(tasks.format("Notes:")))) == 2
    assert len(rows(sources.read("k,a,b\nA,1,2\n_____,,\nrevised,,\n© Office,,\n"))) == 1


def test_figures_below_a_rule_are_never_dropped(sources):
    assert "line 3 has 1 cell" in sources.error("k,v\na,1\n__________\nb,2\n")


def test_ons_metadata_above_years_quarters_and_months(sources):
    content = (
        '"Title","CPI","RPI"\n"CDID","D7","CH"\n"PreUnit","","£"\n"Unit","Index, base year = 100","m"\n'
        '"Release Date","16-02-2022","16-02-2022"\n"Next release","23 March 2022","23 March 2022"\n'
        '"Important Notes",,\n'
        '"1988","49.6",""\n"1989","52.2","7"\n"1988 Q1","48.6","8"\n"1988 JAN","48.4","9"\n'
    )
    assert columns(sources.read(content)) == {
        "Title": ["1988", "1989", "1988 Q1", "1988 JAN"],
        "CPI": [D("49.6"), D("52.2"), D("48.6"), D("48.4")],
        "RPI": [None, 7, 8, 9],
    }


@pytest.mark.parametrize(
    ("content", "settings", "names"),
    [
        ("ID,Fan?,Age\n,Response,Response\n1,Yes,18-29\n2,No,30-44\n", "", ["ID", "Fan? Response", "Age Response"]),
        (
            "ID,Seen,,Why?\n,Film A,Film B,Open-Ended Response\n1,Film A,,fun\n2,,Film B,\n",
            "",
            ["ID", "Seen Film A", "Seen Film B", "Why? Open-Ended Response"],
        ),
        (
            "Shop,Sales,,Costs,\n,Q1,Q2,Q1,Q2\na,1,2,3,4\nb,5,6,7,8\n",
            "",
            ["Shop", "Sales Q1", "Sales Q2", "Costs Q1", "Costs Q2"],
        ),
        (
            "Report\n,2023,,2024,\nShop,Q1,Q2,Q1,Q2\na,1,2,3,4\nb,5,6,7,8\n",
            "",
            ["Shop", "2023 Q1", "2023 Q2", "2024 Q1", "2024 Q2"],
        ),
        (
            "ID,Fan?,Streets,\n,Response,1,2\n101,Yes,High St,Mill Rd\n102,No,Elm St,\n",
            "",
            ["ID", "Fan? Response", "Streets 1", "Streets 2"],
        ),
        ("Who,Where,\nname,town,land\na,b,c\nd,e,f\n", "header = [1, 2]", ["Who name", "Where town", "Where land"]),
        ("name,v,v\na,none,1\nb,2,3\n", "", ["name", "v", "v_2"]),
        ("name,note,\na,b,c\nd,e,f\n", "", ["name", "note", "column_3"]),
        ("Sales,,\n,a,b\nx,1,2\ny,3,4\n", "", ["column_1", "a", "b"]),
    ],
)
def test_a_header_of_two_rows(sources, content, settings, names):
    table = sources.read(content, settings)
    assert (table.schema.names, len(rows(table))) == (names, 2)


def test_a_joined_header_is_reported(sources):
    notes = sources.read("Shop,Sales,\n,Q1,Q2\na,1,2\nb,5,6\n").notes
    assert notes == ("t.csv: lines 1 to 2 joined as the header",)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (",Math,Art\nAnn,absent,absent\nBob,71,64\nCy,80,75\n", ("Ann", "absent", "absent")),
        (",name,mark\n,Ann,absent\n,Bob,71\n,Cy,80\n", ("Ann", "absent")),
        (",units,stock\nAcme,2000,1950\nBeta,300,40\nCo,500,20\n", ("Acme", 2000, 1950)),
        ("item,qty,qty\nAcme,2000,1950\nBeta,300,40\nCo,500,20\n", ("Acme", 2000, 1950)),
        ("id,type,text\n,Response,hello\n2,Request,hi\n3,Request,yo\n", (None, "Response", "hello")),
        ("id,type\n,Response\n2,Request\n3,Response\n", (None, "Response")),
    ],
)
def test_an_odd_first_record_is_not_part_of_the_header(sources, content, first):
    assert rows(sources.read(content))[0] == first


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\"n\",\"a, b\"\n1,'007'\n2,'008'\n", [(1, "'007'"), (2, "'008'")]),
        ("n,file,kind\n1,'a.wav','di'\n2,'b, c.wav','O'Neil'\n", [(1, "a.wav", "di"), (2, "b, c.wav", "O'Neil")]),
        ("1,'a.wav','di'\n2,'it''s',NULL\n", [(1, "a.wav", "di"), (2, "it's", "NULL")]),
        ("n,song\n1,'Tis\n2,'Heroes'\n3,Help\n", [(1, "'Tis"), (2, "'Heroes'"), (3, "Help")]),
    ],
)
def test_single_quotes(sources, content, expected):
    assert rows(sources.read(content)) == expected


def test_a_brokers_trailing_commas_and_total(sources):
    content = (
        '"Transactions for account XXXX-1234 as of 11/21/2020"\n"Date","Action","Fees","Amount",\n'
        '"11/20/2020","Div","","$2.11",\n"11/19/2020","Award","","$300.00"\n"11/18/2020","Fee","$1.00","-$1.00",\n'
        'Transactions Total,"","",$301.11\n'
    )
    assert columns(sources.read(content))["Amount"] == [D("2.11"), D(300), D(-1)]


@pytest.mark.parametrize("settings", ["", 'date_format = "%m/%d/%Y"'])
def test_a_brokers_date_is_the_day_of_booking(sources, settings):
    table = sources.read("Date,Amount\n11/20/2020,$2\n09/16/2020 as of 09/15/2020,$1\n", settings)
    assert columns(table)["Date"] == [date(2020, 11, 20), date(2020, 9, 16)]


def test_a_payment_statement_with_balances_in_rows_of_their_own(sources):
    content = (
        "Account Statement - (@me) ,,,,,,,\nAccount Activity,,,,,,,\n"
        ",ID,Datetime,Note,Amount (total),Beginning Balance,Ending Balance,Disclaimer\n,,,,,$0.00,,\n"
        ',1,2021-01-02T10:00:00,rent,"+ $1,150.00",,,\n,2,2021-01-03T10:00:00,food,- $220.00,,,\n'
        ',,,,,,$930.00,"In case of errors\n\nwrite to us."\n'
    )
    assert sum(filter(None, columns(sources.read(content))["Amount (total)"])) == 930


RULE = "# " + "-" * 40 + "\n"
SNAPSHOT = (
    f"{RULE}# Reports snapshot\n# Account: A, B\n{RULE}#\n# All Users\n# Start date: 20240101\n"
    "Nth day,Users\n0,5\n1,6\n\n"
    "# Start date: 20240101\nCampaign,Sessions\n\n"
    "# Which pages?\n# Start date: 20240101\nPage,Views,Users\n" + "/a,2,1\n" * 200 + "\n"
    "# Start date: 20230101\nPage,Views,Users\n/b,7,1\n"
)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [("", [(0, 5), (1, 6)]), ("table = 2", []), ("table = 3", [("/a", 2, 1)] * 200), ("table = 4", [("/b", 7, 1)])],
)
def test_each_table_of_a_report(sources, settings, expected):
    assert rows(sources.read(SNAPSHOT, settings)) == expected


def test_the_other_tables_are_reported(sources):
    assert "t.csv: another table left out, from line 12; table = 2 reads it" in sources.read(SNAPSHOT).notes
    assert "holds 4 tables" in sources.error(SNAPSHOT, "table = 5")


def test_a_report_whose_totals_have_no_label(sources):
    content = (
        f'{RULE}# Pages\n{RULE}\nPage,Pageviews\n/a,"1,200"\n/b,30\n,"1,500"\n\n'
        'Day Index,Pageviews\n1/13/20,700\n1/14/20,800\n,"1,500"\n'
    )
    assert rows(sources.read(content)) == [("/a", 1200), ("/b", 30)]
    assert columns(sources.read(content, "table = 2"))["Pageviews"] == [700, 800]


@pytest.mark.parametrize("header", ["# exported today\ncampaign,revenue", "# of campaign,revenue"])
def test_elsewhere_a_last_row_with_no_label_is_data(sources, header):
    assert columns(sources.read(f"{header}\nSpring,120\nSummer,80\n,5000\n"))["revenue"] == [120, 80, 5000]


def test_an_exploration_with_its_totals_below_the_header(sources):
    table = sources.read(f"{RULE}# Free form\n{RULE}\nCity,Sessions\n,100,Grand total\nOslo,60\nRome,30\n")
    assert rows(table) == [("Oslo", 60), ("Rome", 30)]
    assert "t.csv: the totals in line 6 left out" in table.notes


def test_the_related_queries_of_google_trends_are_refused(sources):
    content = "Category: All categories\n\nTOP\nkite,100\nred kite,20\n\nRISING\nbox kite,Breakout\n"
    assert "the lists TOP and RISING" in sources.error(content)


def test_a_second_table_with_years_for_names(sources):
    content = "Region,2023,2024\nNorth,10,20\nSouth,30,40\n\nProduct,2023,2024\nSkis,15,25\n"
    assert columns(sources.read(content))["2023"] == [10, 30]
    assert rows(sources.read(content, "table = 2")) == [("Skis", 15, 25)]


@pytest.mark.parametrize("names", ["Country,Users", "Country,Users,Visits", "Country,2021,2022"])
def test_a_row_that_may_be_a_header_needs_a_setting(sources, names):
    more = names.count(",") - 1
    content = f"Page,Views{',Clicks' * more}\n/a,1{',1' * more}\n\n{names}\nDE,10{',1' * more}\n"
    assert "line 4 may start a second table" in sources.error(content)
    found = [rows(sources.read(content, each)) for each in ("table = 1", "table = 2", "footer = 0", "skip = [4]")]
    assert [[row[0] for row in each] for each in found] == [["/a"], ["DE"], ["/a", "Country", "DE"], ["/a", "DE"]]


def test_stray_words_after_a_blank_line_are_data(sources):
    assert len(rows(sources.read("name,score,time\nAnn,1,2\n\nCy,DNF,DNS\nDi,5,6\n"))) == 3
    assert columns(sources.read("Name,N\nAnn,1\n\nCy,ILL\nDi,5\n", 'null = ["ILL"]'))["N"] == [1, None, 5]
    commented = "name,state,hours\nAnn,done,2\n\n# team B\nCy,open,TBD\nDi,done,6\n"
    assert "skip = [4]" in sources.error(commented)
    assert len(rows(sources.read(commented, "skip = [4]"))) == 3


@pytest.mark.parametrize(
    "content",
    ["k,v\na,1\n\nb,unknown\nc,3\n", 'k,v\na,1\n"b\n\n# Title\nx,y\n1,2",2\nc,3\n', "k,v\na,1\n\nk,v\nb,2\nc,3\n"],
)
def test_a_blank_line_does_not_end_a_table(sources, content):
    assert len(rows(sources.read(content))) == 3


@pytest.mark.parametrize("settings", ["", "footer = 2000"])
def test_a_long_footer(sources, settings):
    content = "k,v\n" + "a,1\n" * 9000 + "\n" + "A note on the figures in this table\n" * 2000
    assert rows(sources.read(content, settings)) == [("a", 1)] * 9000


@pytest.mark.parametrize("seed", range(4))
def test_tables_are_found_with_any_block_size(sources, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_SIZE", rng.choice([3000, 20_000]))
    label, end = rng.choice(["page", '5" disk']), rng.choice(["\n", "\r\n"])
    tables = [[(label, *rng.choices(range(99), k=width)) for _ in range(rng.choice([2, 1500]))] for width in (2, 1, 2)]
    lines = []
    for table in tables:
        lines += ["# Report", ",".join("kab"[: len(table[0])]), *(",".join(map(str, row)) for row in table), ""]
    assert [rows(sources.read(end.join(lines), f"table = {number}")) for number in (1, 2, 3)] == tables
