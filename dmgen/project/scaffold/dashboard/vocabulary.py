"""What a column's name says about it. Each pattern is searched in the name's lower-case words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dmgen.plan.name_hints import is_identifier_column, may_add_up
from dmgen.project.scaffold.dashboard.wording import name_words


class Words:
    """A set of words or phrases, written as a regular expression. A plural `s` is optional."""

    def __init__(self, pattern: str, *, last: bool = False) -> None:
        self._pattern = re.compile(rf"(?:^| )(?:{pattern})s?{'$' if last else '(?: |$)'}")
        self._ending = re.compile(rf"(?:^| )(?:{pattern})s?(?: (?:name|code|label))?$")

    def __contains__(self, name: str) -> bool:
        return bool(self._pattern.search(name_words(name)))

    def ends(self, name: str) -> bool:
        """Return whether one of these is the name's last word, which says what it holds: a `team lead` is no team."""
        return bool(self._ending.search(name_words(name)))


YEAR = Words("year|yr|yyyy|fy|season|jahr|ano|año|anio|année|annee|anno|jaar|år|rok")
MONTH = Words("month|mon|mo|mm|monat|mes|mois|mese|maand")
DAY = Words("^day|^dd|^dy|day ?of ?month|^tag|^dia|^día|^jour", last=True)
QUARTER = Words("quarter|qtr")
TIME = Words("date|datetime|time|timestamp|ts|dt|period|created|updated|at|epoch|yyyymm|yearmonth|datum|fecha")
# Dates that describe a person, or that a database keeps for itself. They make a poor time axis.
SIDE_DATE = Words("dob|birth|birthdate|birthday|born|updated?|modified|deleted|expires?|due|loaded")
LONGITUDE = Words("lon|lng|long|longitude", last=True)
LATITUDE = Words("lat|latitude", last=True)

# Numbers that put rows in order, or that repeat a part of a date.
POSITION = Words(
    r"rank|ranking|rang|position|pos|^place|^index|idx|^row|rownames|seq|sequence|^order|column \d+|unnamed \d+"
    r"|month|^week|weekday|^day|day of \w+|^hour|^minute|quarter|decimal date|^time|timestamp|tz",
    last=True,
)
_KEY = Words(
    r"uu?id|(?:geo|user|obj|object|row|order|item|product|customer|movie|[fgp])id|nr|num|cd|ref|to|by|parent|fax|ssn"
    r"|postal|plz|iso|ean|upc|naics|sic|tract|block|account|invoice|ticket|flight|version|^id \w+|^code \w+",
    last=True,
)
# Numbers that stand for a category.
CODE = Words(
    "category|p?class|type|kind|status|group|cluster|grade|tier|zone|region|district|ward|precinct|beat|state|county"
    "|store|dept|department|sex|gender|code",
    last=True,
)
# Texts that must not name a category. A table of settings keeps its secrets in a column `value`.
SECRET = Words("id|uu?id|(?:api|access|private)?key|token|hash|salt|auth|cookie|dsn|^value", last=True)
_CREDENTIAL = Words(r"\w*(?:password|passwd|passwort|passphrase|passcode|pwd|secret)|credential|pw|otp|totp|cv[vc]")
_CREDENTIAL_ENDING = Words("pass|(?:db|smtp|user|admin)pass|pin")
# Texts that say how sure a statistic is, and those that repeat a part of its date.
FLAG = Words("flag|footnote|status|symbol", last=True)
DATE_PART = Words("^(?:month|quarter|weekday|day of (?:the )?week|season)(?: name)?", last=True)
# The IDs of documents that have several lines.
DOCUMENT = Words("order|invoice|transaction|receipt|booking|bill")
# Amounts that each row has anew, even if they are always the same.
PAYMENT = Words("^amount|revenue|sales|payment|paid|^fee|^total$|quantity|qty")

# Amounts that can be summed, the most informative first.
_AMOUNTS = (
    Words("revenue|sales|turnover|umsatz|ventas|mrr|^arr$"),
    # After another word, as in `sleep_total`, it is a total within the row.
    Words("^total|subtotal|^sum|(?:order|invoice|line|item|cart|bill|sale|purchase|grand|sub|net) total"),
    Words("amount|profit|spend|spending|expense|expenditure|budget|paid|payment|donation|gross|betrag|importe|montant"),
    Words("cost|fee|tax|tip|debit|credit|gdp|export|import|funding"),
    Words(
        "quantity|qty|units|count|cnt|^n|^num|^number|^no of|byte|visit|visitor|view|pageview|click|impression|session"
        "|users|orders|download|signup|conversion|sent|sold|births|death|cases|confirmed|passengers|trips|votes|goals"
        "|injuries|fatalities|population|pop|people|persons|employees|headcount|jobs|emission|generation|production"
        "|^freq$|consumption|volume|kwh|mwh|gwh|anzahl|customers|subscribers|on hand|in stock"
        "|^hours$|hours (?:worked|billed|logged|spent)|(?:work|worked|billable|billed|logged|overtime|sick) hours"
    ),
)
# Measures that are not amounts, whatever else their names say. `may_add_up` knows rates and averages.
_LEVEL = Words(
    "share|margin|index|price|score|rating|salary|wage|income|temp|temperature|expectancy|growth|density|capita|balance"
    "|years|min|max|mag|magnitude|level|speed|duration|delay|resolution|wait|value|unit \\w+|since"
    "|\\w*per(?:cap\\w*|head|person|worker|unit|hour|day|week|month|year|\\d\\w*)|(?<= )pc$|(?:gdp|gni) ?pc"
)
# Sums of money that are averaged.
_MONEY_LEVEL = Words("(?<!to )income|salary|wage|price|interest rate|value|usd|eur|gbp", last=True)
# Names that show a count or a total, but not that it matters, such as `num_accounts` and `open_credit_lines`.
_VAGUE_AMOUNT = Words("^(?:total|sum|n|num|number|no of) \\w+|(?:credit|debit|tax) (?:line|limit|account|card|lien)")
COUNT = Words("count|cases|death|incidence|prevalence")
# Columns that make series beside a count of cases. Otherwise a row may be one patient's.
ILLNESS = Words("disease|pathogen|virus|infection")
# Amounts that add up across places, but not over time.
_STOCK = Words(
    "population|pop|people|persons|employees|headcount|jobs|cumulative|cum|ytd|active|stock|inventory|on hand|available"
    "|outstanding|backlog|mrr|arr|subscribers|^(?:total )?customers"
)
_CHANGE = Words("new|added|gained|lost|churned|sold|received|injured|killed")
DURATION = Words("hours|hrs|minutes|mins|seconds|secs|days|duration|time")
# The values of a column that says which way an amount goes.
_INWARD = Words("^(?:income|revenue|credit|cr|deposit|inflow|in|sale|sell|receipt|actual)", last=True)
_OUTWARD = Words(
    "^(?:expense|expenditure|cost|debit|dr|withdrawal|outflow|out|refund|return|buy|purchase|budget|forecast)",
    last=True,
)
UNWANTED = Words(
    "death|fatalities|injuries|cases|cost|expense|emission|unemploy\\w+|mortality|delay|error|latency|churn"
)
SCALED = Words("k|m|mm|mn|b|bn|000|1000|thousand|million|billion|cent")
SHARE = Words("share|rate|ratio|fraction|proportion|pct|percent|percentage|discount|margin|ctr")

# What a table says about one person, unless its name shows that it is a statistic.
_PERSONAL = Words(
    "salary|pay|bonus|compensation|dob|birth ?date|date of birth|born|hired?|diagnosis|ssn|bmi|blood|glucose"
)
_STATISTIC = Words("mean|average|avg|median|total|minimum|gap|rate")
# Columns that identify people, such as `patient`, `Customer Name`, `emp_no` and `created_by`.
PERSON = Words(
    r"(?:person|people|who|emp|employee|staff|worker|patient|student|pupil|member|customer|client|buyer|donor|tenant"
    r"|guest|applicant|candidate|participant|respondent|resident|subject|user|login|contact|author|owner|manager|player"
    r"|passenger|supervisor|assignee|assigned(?: to)?|reporter|reviewer|agent|rep|representative|doctor|physician|nurse"
    r"|sales(?:person|man|woman)|seller|consultant|teacher|driver|technician|\w+ed by)(?: ?(?:name|id|no|number|code))?"
    r"|^(?:(?:first|last|full|sur) ?)?name|e ?mail",
    last=True,
)
PLACE = Words(
    "country|countries|nation|entity|economy|geo|geography|territory|continent|region|state|province|county|district"
    "|borough|municipality|city|town|area|location|bundesland|land|pays|país|pais"
)
# Columns whose values each cover many people or events.
GROUP = Words(
    "department|dept|division|team|agency|company|store|branch|site|station|industry|sector|category|segment|channel"
    "|source|campaign|platform|browser|page|language|party|sex|gender|age|race|occupation|job|group|cause"
)
# Columns whose values are things, though they may look like full names.
THING = Words(
    "product|model|brand|symbol|ticker|commodity|fuel|variety|species|genre|carrier|airline|airport|origin|destination"
    "|currency|type|album|playlist"
)
# Besides places, the only columns whose values may each have a series that is shown figure by figure.
_SERIES = Words(
    "product|brand|model|commodity|fuel|variety|species|genre|symbol|ticker|currency|plan|tier|category|type|segment"
    "|channel|source|medium|campaign|platform|device|browser|page|language|industry|sector|department|dept|division"
    "|store|branch|warehouse|site|station|airport|market|sex|gender|age|age (?:group|band)|race|cause"
    "|status|stage|priority|severity|outcome|method|mode|size|colou?r|service|queue|feature|app|endpoint|topic"
    "|indicator|variable|measure|metric|element|statistic|series|uom|produkt|kategorie|producto|produit"
)
# Columns that say what a row's number is, so that the numbers of two of their values are not comparable.
UNIT = Words("unit|uom|currency|indicator|variable|measure|metric|element|statistic|^series(?= name| code)")
_TOTAL = re.compile(
    r"^(?:world|global|(?:grand )?totals?|all|both(?: sexes)?|overall|_t|insgesamt|eu\d*(?:_\d+)?|ea\d+)$"
    r"|^(?:all|total) |[ ,]total$",
    re.IGNORECASE,
)
# The groups of countries that international statistics list among the countries.
_COUNTRY_GROUP = re.compile(
    r"\b(?:income|ida|ibrd|oecd|euro area|european union|dividend|small states|countries|fragile|world|excl)\b"
    r"|^(?:(?:north|south|east|west|central|latin|middle|sub-saharan)(?:ern)? )?"
    r"(?:america|asia|europe|oceania|east(?=[ ,]+[&n]))\b|^(?:sub-saharan )?africa\b",
    re.IGNORECASE,
)


def is_key(name: str) -> bool:
    return name in _KEY or is_identifier_column(name) or not name_words(name)


def amount_rank(name: str) -> int | None:
    """Return how informative a column's sum is, from 0 for the best, or None if it must not be summed."""
    if not may_add_up(name) or (name in _LEVEL and not name_words(name).startswith("total value")):
        return None
    return next((rank for rank, words in enumerate(_AMOUNTS) if name in words), None)


def interest_rank(name: str) -> int:
    """Return how well a measure would lead a page, from 0 for the best: money, counts, and then the rest."""
    rank, last_word = amount_rank(name), name_words(name).rpartition(" ")[2]
    counts = len(_AMOUNTS) - 1
    if rank is None:
        is_money = name in _MONEY_LEVEL and last_word != "value"
        return counts + (1 if is_money else 3 if is_known_measure(name) else 4)
    if rank == 0 or name not in _VAGUE_AMOUNT or name in _MONEY_LEVEL:
        return rank
    if any(last_word in words for words in _AMOUNTS[:counts]):
        return rank
    return counts if last_word in _AMOUNTS[counts] else counts + 2


def is_money(name: str) -> bool:
    return name_words(name) != "total" and amount_rank(name) in range(len(_AMOUNTS) - 1)


def is_count(name: str) -> bool:
    """Return whether a name is that of a count that adds up over time, such as `views`."""
    return amount_rank(name) == len(_AMOUNTS) - 1 and not is_stock(name)


def is_known_measure(name: str) -> bool:
    says_total = "total" in name_words(name).split()
    return says_total or name in _LEVEL or name in SHARE or any(name in words for words in _AMOUNTS)


def is_stock(name: str) -> bool:
    return name in _STOCK and name not in _CHANGE


def is_credential(name: str) -> bool:
    return name in _CREDENTIAL or _CREDENTIAL_ENDING.ends(name)


def names_series(name: str) -> bool:
    """Return whether a heading plainly names a place, a product, a channel, a category or an indicator."""
    return PLACE.ends(name) or _SERIES.ends(name)


def is_direction(value: str) -> bool:
    return value in _INWARD or value in _OUTWARD


def has_opposites(values: Sequence[str]) -> bool:
    """Return whether a column's values are mostly those like `Income` and `Expense`, with both sides among them."""
    has_both = any(value in _INWARD for value in values) and any(value in _OUTWARD for value in values)
    return has_both and 2 * sum(map(is_direction, values)) >= len(values)


def names_measures(values: Sequence[str]) -> bool:
    """Return whether most of a column's values name different measures, as the lines of an income statement do."""
    return has_opposites(values) or 2 * sum(map(is_known_measure, values)) > len(values)


def is_personal(name: str) -> bool:
    return name in _PERSONAL and name not in _STATISTIC


def is_total(value: object) -> bool:
    """Return whether a category's name says that it covers all the others."""
    return isinstance(value, str) and bool(_TOTAL.search(value))


def is_country_group(value: object) -> bool:
    return isinstance(value, str) and bool(_COUNTRY_GROUP.search(value))
