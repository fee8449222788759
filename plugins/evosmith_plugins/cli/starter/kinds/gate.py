from attrs import frozen

from evosmith import Bundle, Decision, LearnerContext, Library, Offer, hookimpl


@frozen
class Brief:
    """Rejects long advice."""

    max_words: int = 60

    def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        words = max((len(edit.asset.text.split()) for edit in bundle.edits if edit.asset), default=0)
        return Decision(words <= self.max_words, f"its longest text has {words} words")


@hookimpl
def evosmith_gates() -> Offer:
    return {"example": Brief}
