"""The repairs that a run may use, and those that it makes, under the policy's rules."""

from catalog_crawler.healing.recipe import Repair

# A redesign needs one repair, or two while old and new pages are mixed. More means that something larger broke.
MOST_NEW_IN_A_RUN = 2
MOST_UNCONFIRMED_IN_A_ROW = 3
RECENT_RUNS = 6


class Shelf:
    def __init__(self, mode: str, stored: list[Repair], recent: int = 0) -> None:
        """`recent` is how many repairs the last few runs needed that nobody has accepted."""
        self.mode, self._stored, self._recent = mode, stored, recent
        self.new: list[Repair] = []

    def usable(self) -> list[Repair]:
        states = {"verified": ("verified", "accepted"), "review": ("accepted",), "off": ()}[self.mode]
        return [repair for repair in (*reversed(self.new), *self._stored) if repair.state in states]

    def admit(self, repair: Repair, grows_from: Repair | None) -> str | None:
        """Takes a proven repair into use, or says why not."""
        if refusal := self._revoked(repair):
            return refusal
        if self.mode == "review":
            return self.queue(repair)
        made = [earlier for earlier in self.new if earlier.state == "verified"]
        if grows_from in made and grows_from is not None and _extends(repair, grows_from):
            # A later page showed one more field of the same redesign.
            self.new.remove(grows_from)
            grows_from.successor = repair
        elif len(made) >= MOST_NEW_IN_A_RUN or self._recent + len(made) >= MOST_UNCONFIRMED_IN_A_ROW:
            when = "page after page" if len(made) >= MOST_NEW_IN_A_RUN else "run after run"
            return f"New repairs have been needed {when}, so something larger broke. {self.queue(repair)}"
        self.new.append(repair)
        return None

    def queue(self, repair: Repair) -> str:
        if refusal := self._revoked(repair):
            return refusal
        repair.state = "pending"
        if all(other.key != repair.key or other.state != "pending" for other in (*self.new, *self._stored)):
            self.new.append(repair)
        return "A repair waits for review: see `catalog-crawler repairs list`."

    def _revoked(self, repair: Repair) -> str | None:
        for other in self._stored:
            same_places = all(
                repair.recipe.extracts.get(n) == e for n, e in other.recipe.extracts.items() if n in other.proofs
            )
            if other.state == "revoked" and (
                other.key == repair.key
                or (other.proofs and same_places and other.recipe.container == repair.recipe.container)
            ):
                return f"The same repair was revoked as number {other.id}."
        return None


def _extends(repair: Repair, earlier: Repair) -> bool:
    new, old = repair.recipe, earlier.recipe
    return new.container == old.container and all(new.extracts.get(n) == old.extracts[n] for n in earlier.proofs)
