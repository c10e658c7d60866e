"""Generate customers.csv and new_customers.csv. Nothing in them describes a real customer.

Customers on a monthly contract tend to leave after several support calls or when their fee is
high; the others seldom do. The other columns are noise.
"""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

draw = random.Random(7)


def customer(number):
    contract = draw.choices(["monthly", "one year", "two years"], [5, 3, 2])[0]
    calls = min(int(draw.expovariate(0.4)), 12)
    fee = round(draw.uniform(15, 110), 2)
    risk = 0.04
    if contract == "monthly":
        risk = 0.88 if calls >= 3 else 0.7 if fee > 80 else 0.1
    return {
        "customer": f"C{number:04}",
        "joined": date(2019, 1, 1) + timedelta(draw.randrange(2000)),
        "branch": draw.choice(["007", "012", "045", "130"]),
        "contract": contract,
        "monthly_fee": fee,
        "support_calls": calls,
        "age": draw.randint(18, 85) if draw.random() > 0.08 else None,
        "churned": "yes" if draw.random() < risk else "no",
    }


for name, numbers in (("customers.csv", range(1, 601)), ("new_customers.csv", range(601, 701))):
    rows = [customer(number) for number in numbers]
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
