"""A small shop, in which the agent must buy the cheapest item that fits. The catalogue is model-written."""

from random import Random

from evosmith import Mistake

KINDS = ("lamp", "mug", "chair")
COLOURS = ("red", "green", "blue")


class Shop:
    def __init__(self, task):
        prices = Random(task.prompt)  # The same task must always get the same shop.
        goods = [(kind, colour) for kind in KINDS for colour in COLOURS] * 2
        self._items = [
            {"id": number, "kind": kind, "colour": colour, "price": price}
            for number, ((kind, colour), price) in enumerate(zip(goods, prices.sample(range(5, 99), 18), strict=True))
        ]
        self._wanted, self._bought = (task.metadata["kind"], task.metadata["colour"]), []

    def search(self, kind: str) -> list:
        """The items of one kind, each a dict with id, kind, colour and price."""
        return [item for item in self._items if item["kind"] == kind]

    def buy(self, id: int) -> str:
        """Buys an item. This cannot be undone."""
        if id not in range(len(self._items)):
            raise Mistake(f"There is no item {id}. Pass an id that search() gave.")
        self._bought.append(self._items[id])
        return "Bought."

    def score(self):
        fitting = [item for item in self._items if (item["kind"], item["colour"]) == self._wanted]
        if len(self._bought) != 1:
            return 0, f"It bought {len(self._bought)} items, not one."
        if self._bought[0] not in fitting:
            return 0, "The item is of the wrong kind or colour."
        return (1, "") if self._bought[0] == min(fitting, key=lambda item: item["price"]) else (0.5, "One was cheaper.")
