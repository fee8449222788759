"""Prices and stock for the web shop. Amounts are in cents."""

__version__ = "3.2.0"


class ShopError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def total(prices):
    return sum(prices)


def tax(cents, rate):
    return round(cents * rate)


def off(cents, percent):
    return cents - cents * percent // 100


def fmt(cents):
    return f"${cents / 100:.2f}"


def post(grams):
    return 300 if grams <= 1000 else 700


def share(cents, people):
    return cents // people


def left(stock, sold):
    return stock - sold


def low(stock):
    return stock < 5


def boxes(items):
    return -(-items // 12)
