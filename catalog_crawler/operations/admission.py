"""What must hold before an entry may run, and who may say that it does."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from catalog_crawler.crawling.secrets.bindings import objection
from catalog_crawler.engine import hooks
from catalog_crawler.spec.approval import UNASSIGNED
from catalog_crawler.spec.compatibility import changes_between
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest, Mistake
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.workspace import Workspace


class NotAllowed(InvalidRequest):
    """The request is in order, but not from this caller."""


def require_name(by: str) -> str:
    if not by.strip():
        raise InvalidRequest("A decision needs the name of who makes it. Give it with --by.")
    return by.strip()


def require_person(by: str, policy: Policy, *, is_agent: bool = False) -> str:
    """A face that knows its caller to be an agent says so. Elsewhere only the name can tell."""
    name = (by := require_name(by)).casefold()
    if is_agent or name.startswith("agent:") or name in (agent.casefold() for agent in policy.approvals.agents):
        raise NotAllowed(f"{by} is an agent, which can propose but not decide. Ask a person.")
    return by


def require_approvable(workspace: Workspace, draft: Draft, policy: Policy) -> None:
    if policy.denies(host := urlsplit(draft.source.entry.transport.address).hostname or ""):
        raise draft.entry.invalid(("transport",), f"{host} is under denied_domains in policy.yaml. Ask who keeps it.")
    if draft.source.entry.owner == UNASSIGNED:
        # Who may use a secret is judged once the approver has named the owner.
        bindings = [binding.model_copy(update={"owners": None}) for binding in policy.secrets.bindings]
        policy = policy.model_copy(update={"secrets": policy.secrets.model_copy(update={"bindings": bindings})})
    for keys, reference in references_in(draft.source.entry):
        if reason := objection(reference, draft.source.entry, policy, workspace.home):
            raise draft.entry.invalid(keys, reason)
    mistakes = list(_unusable_hooks(draft))
    for position, reason in policy.unblocking.objections(draft.source.entry):
        mistakes.append(draft.entry.mistake(("unblocking", "routes", position), reason))
    mistakes += [mistake for name in draft.source.published for mistake in broken_promises(workspace, draft, name)]
    if mistakes:
        raise InvalidDocument(mistakes)


def _unusable_hooks(draft: Draft) -> Iterator[Mistake]:
    for keys, name in hooks.named_in(draft.source.entry):
        try:
            hooks.load(name)
        except InvalidRequest as refusal:
            yield draft.entry.mistake(keys, str(refusal))


def broken_promises(workspace: Workspace, draft: Draft, artifact: str, advice: str | None = None) -> Iterator[Mistake]:
    contract = draft.source.outputs[artifact].contract
    promised = workspace.ledger.versions.latest_with_contract(contract.ref) if workspace.has_ledger else None
    if promised is None:
        return
    positions = {field.name: index for index, field in enumerate(contract.fields)}
    which = draft.source.name + ("" if artifact == MAIN else f" --artifact {artifact}")
    if advice is None:
        advice = f"That breaks {contract.ref}; run `catalog-crawler schema bump {which}` for a new version."
    for change in changes_between(promised.contract_named(contract.ref), contract):
        if change.breaking:
            index = positions.get(change.field.partition(".")[0])
            keys = ("fields",) if index is None else ("fields", index)
            yield draft.contracts[contract.ref].mistake(keys, f"{change}. {advice}")
