"""The jobs of the example workflows. They work on the data below, and need no network."""

import csv
import io
import json
import time
from collections import Counter
from decimal import Decimal

from powerdag_airflow import JobFailed

PRICES = {"tea": Decimal("4.50"), "teapot": Decimal("32.00"), "cup": Decimal("6.25")}
STOCK = {"tea": 500, "teapot": 12, "cup": 80}
CUSTOMERS = {"C-1": {"level": "gold", "spent": 18200}, "C-2": {"level": "basic", "spent": 140}}
SALES = """\
day,region,item,quantity
2025-03-01,north,tea,12
2025-03-01,south,teapot,1
2025-03-02,north,cup,6
2025-03-02,south,tea,
2025-03-03,south,cup,4
"""


def read_order(ctx):
    """Takes the order from the init params, or else the one in the job's parameters."""
    items = json.loads(ctx.workflow_context.get("items") or ctx.job_params)
    if unknown := items.keys() - PRICES.keys():
        raise JobFailed(f"we do not sell {', '.join(sorted(unknown))}")
    ctx.append("items", items)
    return items


def price_order(ctx):
    total = sum(PRICES[item] * count for item, count in ctx.upstream["Read order"].items())
    ctx.append("total", str(total))
    return str(total)


def reserve_stock(ctx):
    time.sleep(0.3)  # Each sleep stands for a call to another service.
    items = ctx.upstream["Read order"]
    if short := [item for item, count in items.items() if count > STOCK[item]]:
        raise JobFailed(f"not enough {', '.join(short)}")
    return sum(items.values())


def screen_for_fraud(ctx):
    time.sleep(1)
    return "review" if max(ctx.upstream["Read order"].values()) > 100 else "clear"


def charge(ctx):
    time.sleep(0.4)
    return f"charged {ctx.workflow_context['total']}"


def confirm(ctx):
    done = ctx.upstream
    return f"{done['Reserve stock']} items, {done['Charge']}, fraud check {done['Screen for fraud']}"


def look_up_customer(ctx):
    customer = ctx.workflow_context.get("customer", "C-1")
    if customer not in CUSTOMERS:
        raise JobFailed(f"there is no customer {customer}")
    for key, value in CUSTOMERS[customer].items():
        ctx.append(key, value)
    return customer


def assign_queue(ctx):
    ctx.append("queue", ctx.job_params)
    return ctx.job_params


def extract_sales(ctx):
    rows = list(csv.DictReader(io.StringIO(SALES)))
    whole = [row for row in rows if all(row.values())]
    ctx.append("dropped", len(rows) - len(whole))
    return whole


def look_up_managers(ctx):
    """Fails, since no directory is given. The workflows go on without it."""
    if "managers" not in ctx.workflow_context:
        raise JobFailed('the init params hold no "managers"')
    return json.loads(ctx.workflow_context["managers"])


def total_by_region(ctx):
    totals = Counter()
    for row in ctx.upstream["Extract"]:
        totals[row["region"]] += PRICES[row["item"]] * int(row["quantity"])
    ctx.append("revenue", {region: str(total) for region, total in totals.items()})
    return len(totals)
