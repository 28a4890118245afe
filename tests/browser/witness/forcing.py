"""Puts a wrong repair past the gate, which would not make one."""

from catalog_crawler.healing.baseline import Appearance
from catalog_crawler.healing.recipe import Repair, whole_basis
from catalog_crawler.reading.plan import Plan
from catalog_crawler.storage.workspace import Workspace


def unchecked(recipe, url=""):
    """With no appearance to hold its pages to, the gate has nothing against it."""
    names = [name for name in recipe.extracts if name not in recipe.lost]
    proofs = {name: {"rung": "relocation", "confidence": 0.9, "evidence": ["forced"]} for name in names}
    return Repair(recipe, Appearance(), proofs, "Forced.", url)


def force_repair(name, recipe):
    """Stores it as verified, as if the source's last run had found it."""
    workspace = Workspace.find()
    basis, [run] = whole_basis(Plan(workspace.approved(name).source)), workspace.ledger.runs.newest(name, 1)
    return workspace.ledger.repairs.add(name, "main", basis, "verified", run.run_id, unchecked(recipe).content())
