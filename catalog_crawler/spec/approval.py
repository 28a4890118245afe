"""Rules for approvals."""

from pydantic import Field

from catalog_crawler.spec.base import Model

# The owner of a draft that has none yet. No approved source has it.
UNASSIGNED = "unassigned"
# How a draft's comments start: about what no sample can tell, and about data that it is known to leave out.
QUESTION, INCOMPLETE = "Question:", "Incomplete:"


class Approvals(Model):
    """Who may approve, and what an agent may propose."""

    second_person: bool = Field(
        default=False, description="`true` refuses an approver who proposed or edited the draft."
    )
    agents: list[str] = Field(
        default=[], description="Names that belong to agents and cannot decide, besides any that starts with `agent:`."
    )
    agents_may_name_files: bool = Field(
        default=False, description="`true` lets an agent's draft name a file or folder on this machine."
    )
