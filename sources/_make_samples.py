"""Writes the synthetic data of the example sites. The seeds are fixed, so each run gives the same rows."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

T = TypeVar("T")

HERE = Path(__file__).parent


def pick(random: Random, weights: Mapping[T, float]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]


def moments(random: Random, start: datetime, rates: list[float], peak_hour: int) -> Iterator[datetime]:
    """Events in order, at the given rate for each day, and most of them near one hour."""
    for day, rate in enumerate(rates):
        count = int(rate * random.lognormvariate(0, 0.12) + random.random())
        for hour in sorted(random.gauss(peak_hour, 4) % 24 for _ in range(count)):
            yield start + timedelta(days=day, seconds=int(hour * 3600))


def surge(day: datetime, event: datetime, height: float, days: float) -> float:
    """Interest that jumps at an event and then fades."""
    return height * math.exp(-(day - event).days / days) if day >= event else 0


def records() -> Iterator[list[object]]:
    random, start, end = Random(2016), datetime(2016, 1, 1), datetime(2019, 1, 1)
    releases = [datetime(2016, 5, 10), datetime(2016, 11, 15), datetime(2017, 7, 5), datetime(2018, 3, 20)]
    days = [start + timedelta(days=day) for day in range((end - start).days)]
    rates = [
        (1.7 + index / 700 + sum(surge(day, release, 4, 18) for release in releases))
        * (0.55 if day.weekday() > 4 else 1)
        for index, day in enumerate(days)
    ]
    for number, created in enumerate(moments(random, start, rates, 16), 1001):
        age = (created - start) / (end - start)
        after_release = any(timedelta() <= created - release < timedelta(days=30) for release in releases)
        products = {"Transcendence": 5 + 5 * after_release, "Anacreon": 3 - 2 * age, "Hexarc": 0.5 + 2.5 * age}
        product = pick(random, {**products, "Multiverse": 1.2, "Ministry": 0.7})
        kind = pick(random, {"Bug": 5 + 5 * after_release, "Suggestion": 3, "Task": 1.6, "Question": 1})
        urgent = 3 if kind == "Bug" else 0.5
        priority = pick(random, {"Critical": 0.25 * urgent, "High": urgent, "Normal": 6, "Low": 2.2})
        usual_days = {"Critical": 1.5, "High": 6, "Normal": 21, "Low": 60}[priority] * (1.3 - 0.6 * age)
        closed = created + timedelta(seconds=int(usual_days * 86400 * random.lognormvariate(0, 1.1)))
        if closed >= end or random.random() < (0.2 if kind == "Suggestion" else 0.02):
            status = pick(random, {"Open": 3, "In progress": 1})
            yield [number, product, kind, status, priority, created, ""]
        else:
            status = pick(random, {"Resolved": 8, "Duplicate": 1, "Declined": 3 if kind == "Suggestion" else 0.5})
            yield [number, product, kind, status, priority, created, closed]


def tracked() -> Iterator[list[object]]:
    """The records, with who reported each. A few more tell of weaknesses, and are confidential."""
    random, public = Random(2019), list(records())
    weaknesses = [
        [9001 + index, product, "Security", *rest]
        for index, (_, product, _, *rest) in enumerate(public[index] for index in range(7, len(public), 60))
    ]
    yield ["id", "product", "type", "status", "priority", "created", "closed", "reporter", "confidential"]
    for row in sorted(public + weaknesses, key=lambda row: str(row[5])):
        yield [*row, f"player{1 + int(random.random() ** 2 * 300)}", str(row[2] == "Security").lower()]


PAGES = {
    "/": (20, 9_000),
    "/games/transcendence": (13, 21_000),
    "/games/anacreon": (5, 17_000),
    "/downloads": (7, 6_000),
    "/downloads/transcendence.zip": (2, 48_000_000),
    "/forums": (8, 32_000),
    "/forums/modding": (4, 41_000),
    "/ministry": (5, 26_000),
    "/news": (4, 14_000),
    "/api/scores": (7, 1_800),
    "/api/login": (3, 300),
    "/css/site.css": (5, 7_400),
}
MISSING = {
    "/favicon.ico": 9,
    "/downloads/transcendence-1.6.zip": 7,
    "/wp-login.php": 5,
    "/wiki/ships": 4,
    "/robots.txt": 3,
    "/apple-touch-icon.png": 2.5,
    "/forums/index.php": 2,
    "/games/transcendance": 1.5,
    "/images/banner.jpg": 1,
    "/admin": 1,
}
REFERRERS = {"-": 12, "https://example.com/": 5, "https://search.example/": 4, "https://forum.example/": 1.5}
AGENTS = {"Chrome/59.0": 9, "Firefox/54.0": 5, "Safari/603.2": 2.5, "Edge/15.15063": 1.5, "ExampleBot/2.1": 1.5}


def hits() -> Iterator[str]:
    random, start, release = Random(2017), datetime(2017, 6, 1), datetime(2017, 7, 5)
    days = [start + timedelta(days=day) for day in range(61)]
    rates = [(30 + surge(day, release, 62, 5)) * (1.25 if day.weekday() > 4 else 1) for day in days]
    networks = ("192.0.2", "198.51.100", "203.0.113")
    addresses = [f"{network}.{host}" for host in range(1, 255) for network in networks]
    addresses += [f"2001:db8::{host:x}" for host in range(1, 60)]
    random.shuffle(addresses)
    for time in moments(random, start, rates, 18):
        address = addresses[int(random.random() ** 2.2 * len(addresses))]
        news = surge(time, release, 1, 5)
        url = pick(random, {url: weight * (1 + 3 * news * ("down" in url)) for url, (weight, _) in PAGES.items()})
        status = pick(random, {200: 80, 304: 9, 404: 8 + 5 * (time >= release), 500: 0.5 + 5 * news})
        size = int(PAGES[url][1] * (1 if "." in url else random.uniform(0.9, 1.1))) if status == 200 else 512
        if status == 404:
            # The release took the old download away, and links to it live on.
            url = pick(
                random,
                {url: weight * (3 * (time >= release) if "1.6" in url else 1) for url, weight in MISSING.items()},
            )
        method = "POST" if url in ("/api/login", "/wp-login.php") else "GET"
        referrer = pick(random, {**REFERRERS, "https://news.example/": 0.3 + 14 * news})
        clock = f"{time.day:02}/{'Jun' if time.month == 6 else 'Jul'}/{time:%Y:%H:%M:%S} +0000"
        sent = "-" if status == 304 else size
        yield f'{address} - - [{clock}] "{method} {url} HTTP/1.1" {status} {sent} "{referrer}" "{pick(random, AGENTS)}"'


SHIPS = {"Sapphire yacht": 5, "Wolfen gunship": 4.5, "EI500 freighter": 2.5, "Constellation freighter": 1.2}
SHIPS |= {"Freyr gunship": 1.3, "Manticore heavy gunship": 1, "Raijin gunship": 0.8, "Spartan heavy gunship": 0.6}
SYSTEMS = ["Eridani", "Lalande", "Groombridge", "Rigel Aurelius", "Charon", "St. Katharine's Star", "Sanctuary"]
SYSTEMS += ["Jiang's Star", "Point Juno", "Dantalion", "Ras Alhague", "Heretic"]
# Each enemy, the level at which it is met, and how deadly it is there.
ENEMIES = {
    "a Centauri raider": (1, 5),
    "a Corsair gunship": (2.5, 6),
    "an Anarchist gunship": (3, 2.5),
    "a Charon frigate": (5, 6),
    "a Sung slaver": (6.5, 4),
    "a Dwarg master": (7.5, 2.5),
    "a Ranx dreadnought": (9, 4),
    "an Ares sentry": (10, 3.5),
    "a Phobos dreadnought": (11.5, 5),
}
MISHAPS = {"ran out of fuel": 1.3, "died of radiation sickness": 0.8, "was caught in a station's explosion": 0.6}


def games() -> Iterator[str]:
    random, start = Random(2018), datetime(2016, 1, 1, tzinfo=UTC)
    release = datetime(2017, 7, 5, tzinfo=UTC)
    days = [start + timedelta(days=day) for day in range(1096)]
    rates = [(0.9 + index / 1500 + surge(day, release, 2.6, 45)) for index, day in enumerate(days)]
    for played in moments(random, start, rates, 20):
        difficulty = pick(random, {"Story": 1.5, "Normal": 5, "Challenge": 2.5, "Permadeath": 1.5})
        ship = pick(random, SHIPS)
        reach = {"Story": 6, "Normal": 4.2, "Challenge": 3.2, "Permadeath": 2.5}[difficulty]
        level = min(len(SYSTEMS), 1 + int(random.gammavariate(1.6, reach / 1.6) * (1.15 if "gun" in ship else 0.9)))
        threats = {
            f"was destroyed by {name}": risk * math.exp(-abs(level - at)) for name, (at, risk) in ENEMIES.items()
        }
        fields = {
            "played": f"{played:%Y-%m-%dT%H:%M:%S}Z",
            "genome": pick(random, {"Human male": 5, "Human female": 4, "Neurohack": 1.5, "Zoanthrope": 1}),
            "difficulty": difficulty,
            "ship": ship,
            "system": SYSTEMS[level - 1],
            "epitaph": pick(random, threats | {mishap: risk / 2 for mishap, risk in MISHAPS.items()}),
            "score": int(420 * level**2.1 * random.lognormvariate(0, 0.45)),
            "level": level,
            "minutes": round(17 * level**1.25 * random.lognormvariate(0, 0.35), 1),
        }
        yield "\t".join(f"{key}={value}" for key, value in fields.items())


# Each product, with its price in 2023 and its popularity.
CATALOG = {
    "Coffee": {"Espresso blend": (34, 20), "House blend": (28, 17), "Single origin": (42, 9), "Decaf": (30, 4)},
    "Tea": {"Breakfast tea": (18, 6), "Green tea": (22, 4), "Chai": (24, 4), "Matcha": (38, 4)},
    "Machines": {"Espresso machine": (540, 1.5), "Drip brewer": (160, 2.4), "Cold brew tower": (210, 0.8)},
    "Grinders": {"Burr grinder": (190, 2.6), "Hand grinder": (65, 3)},
    "Accessories": {"Gooseneck kettle": (75, 4), "Pour-over set": (45, 4), "Travel mug": (26, 5), "Filters": (9, 6)},
}
# Each segment, with its orders a month and the bags or boxes in a usual order.
SEGMENTS = {"Home": (0.3, 1.3), "Office": (0.55, 2.6), "Café": (0.9, 4)}
SEASONS = [0.92, 0.9, 0.97, 0.95, 0.93, 0.86, 0.82, 0.88, 1.02, 1.1, 1.32, 1.42]
WEEKDAYS = [1.2, 1.15, 1.1, 1.05, 1, 0.78, 0.72]


def orders() -> Iterator[dict[str, object]]:
    """A coffee supplier's orders. Customers keep arriving, and each orders until it drifts away."""
    random, start = Random(2023), datetime(2023, 1, 1)
    products = {name: (category, *facts) for category, each in CATALOG.items() for name, facts in each.items()}
    active: list[tuple[str, str, str, float]] = []
    customers = number = 0
    for index in range(1096):
        day, age = start + timedelta(days=index), index / 1096
        sale = surge(day, datetime(day.year, 11, 24), 0.9, 4)
        demand = SEASONS[day.month - 1] * WEEKDAYS[day.weekday()] * (1 + sale) * random.lognormvariate(0, 0.08)
        active = [customer for customer in active if customer[3] > index]
        buyers = [customer for customer in active if random.random() < demand * SEGMENTS[customer[1]][0] / 30]
        for _ in range(int(demand * (4 + 3.5 * age) + random.random())):
            customers += 1
            segment = pick(random, {"Home": 7, "Office": 2, "Café": 1})
            region = pick(
                random, {"West": 5, "Northeast": 4.2, "Midwest": 2.8, "Southeast": 1.5 + 2 * age, "Southwest": 1.4}
            )
            buyers.append((f"C{customers:05}", segment, region, index + random.weibullvariate(700, 0.7)))
            active.append(buyers[-1])
        random.shuffle(buyers)
        taste = {"Cold brew tower": 1 + 2 * (5 < day.month < 9), "Matcha": 0.4 + 1.8 * age, "Travel mug": demand}
        for customer, segment, region, _ in buyers:
            product = pick(random, {name: facts[2] * taste.get(name, 1) for name, facts in products.items()})
            category, price, _ = products[product]
            is_consumed = category in ("Coffee", "Tea") or product == "Filters"
            quantity = max(1, round(SEGMENTS[segment][1] * random.lognormvariate(0, 0.45))) if is_consumed else 1
            discount = 0.2 if sale > 0.3 else pick(random, {0: 6, 0.05: 2, 0.1: 2})
            cents = round(quantity * round(price * 1.04 ** (day.year - 2023)) * (1 - discount) * 100)
            number += 1
            yield {
                "id": 100_000 + number,
                "ordered": day.date(),
                "customer": customer,
                "segment": segment,
                "region": region,
                "channel": pick(random, {"Web": 4 + 3 * age, "Store": 3, "Phone": 0.4 if segment == "Home" else 3}),
                "category": category,
                "product": product,
                "quantity": quantity,
                "amount": Decimal(cents).scaleb(-2),
            }


def main() -> None:
    with (HERE / "Ministry" / "_records.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(tracked())
    (HERE / "Hexarc" / "log.log").write_bytes("".join(f"{line}\n" for line in hits()).encode())
    (HERE / "Trans" / "stats.xlog").write_bytes("".join(f"{line}\n" for line in games()).encode())
    pq.write_table(
        pa.Table.from_pylist(list(orders())), HERE / "Shop" / "orders.parquet", compression="zstd", compression_level=19
    )


if __name__ == "__main__":
    main()
