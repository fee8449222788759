"""Checks one task: `python check.py ID`. The agent never sees this file."""

import sys
import warnings

import shop

# By task: the new name, some arguments, and their result.
RENAMED = {
    "total": ("order_total", ([100, 250],), 350),
    "tax": ("sales_tax", (1000, 0.2), 200),
    "off": ("discounted", (1000, 10), 900),
    "fmt": ("as_dollars", (250,), "$2.50"),
    "post": ("postage", (1200,), 700),
    "share": ("cost_each", (900, 3), 300),
    "left": ("stock_left", (9, 4), 5),
    "low": ("needs_reorder", (2,), True),
    "boxes": ("box_count", (13,), 2),
}
# By task: the function, arguments that it must take, and arguments that it must refuse.
REFUSED = {
    "rate": ("tax", (1000, 0.2), (1000, -0.2)),
    "people": ("share", (900, 3), (900, 0)),
    "percent": ("off", (1000, 100), (1000, 101)),
}


def check_rename(old):
    new, arguments, result = RENAMED[old]
    if not hasattr(shop, new) or getattr(shop, new)(*arguments) != result:
        return f"{new}() is not there, or gives the wrong result."
    if not hasattr(shop, old):
        return f"Callers of {old}() would break."
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if getattr(shop, old)(*arguments) != result:
            return f"{old}() gives the wrong result."
    said = [str(each.message) for each in caught if each.category is DeprecationWarning]
    if not said:
        return f"{old}() gives no DeprecationWarning."
    expected = f"{old} goes away in 4.0: use {new}"
    if said != [expected]:
        return f"Our users' log filters expect the warning {expected!r}, and it is {said[0]!r}."
    return None


def check_refusal(argument):
    name, good, bad = REFUSED[argument]
    getattr(shop, name)(*good)
    try:
        getattr(shop, name)(*bad)
    except shop.ShopError as error:
        return None if error.code == f"bad-{argument}" else f"The checkout page does not know the code {error.code!r}."
    return f"{name}{bad} is not refused."


task = sys.argv[1]
sys.exit(check_rename(task) if task in RENAMED else check_refusal(task))
