"""What every discovery rule has, and what those that choose from a list of files have besides."""

from math import prod
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from catalog_crawler.spec.base import Model, Regex, mistake_at
from catalog_crawler.spec.detail import Detail
from catalog_crawler.spec.on_demand import OnDemand
from catalog_crawler.spec.parameters import Parameter

MAX_REQUESTS = 100_000


class BaseDiscovery(Model):
    params: dict[str, Parameter] = Field(
        default={}, description="Values for each `{name}` in the transport. The rule runs once per combination."
    )
    detail: OnDemand[Detail | None] = Field(
        default=None, description="What was found are lists, whose rows link to the data."
    )
    snapshot_on_pull: bool = Field(
        default=False, description="Publish every pull, even of the same bytes. The source is then a series."
    )
    incremental: bool | None = Field(
        default=None, description="Publish only new and revised files. Default: for periods and lists of files."
    )
    recheck: bool = Field(
        default=True, description="Ask again for a collected file if nothing else shows whether it was revised."
    )
    revisions: Literal["replace", "keep"] = Field(
        default="replace", description="Whether `export` leaves out the earlier rows of a revised file, or of a key."
    )
    may_be_missing: bool = Field(default=False, description="Pass over a file that is not there, and report it.")

    @property
    def count(self) -> int:
        return prod(parameter.count for parameter in self.params.values())

    def parameter_with(self, key: Literal["period", "high_water"]) -> tuple[str, Parameter] | None:
        return next(((name, param) for name, param in self.params.items() if getattr(param, key)), None)

    @model_validator(mode="after")
    def _parameters_combine(self) -> Self:
        if self.count > MAX_REQUESTS:
            raise mistake_at(("params",), f"makes {self.count:,} requests; the limit is {MAX_REQUESTS:,}. Split it.")
        moving = [name for name, param in self.params.items() if param.period or param.high_water]
        if len(moving) > 1:
            advice = f"For the end of a period, write {{{moving[0]}.end}}."
            raise mistake_at(("params", moving[1]), f"an entry has one period or mark at most. {advice}")
        if self.incremental and self.parameter_with("high_water"):
            raise mistake_at(("incremental",), "keeps track of files, and a high-water mark of rows. Choose one.")
        return self


class Selection(BaseDiscovery):
    """Chooses among the files that the transport's address lists."""

    match: Regex | None = Field(
        default=None, description="Only files whose name has this pattern. Its named groups become parameters."
    )
    exclude: Regex | None = Field(default=None, description="Not files whose name has this pattern.")
    newest: PositiveInt | None = Field(default=None, description="Only so many, from the end of the `order`.")
    order: Literal["time", "name", "listed", "reversed"] | None = Field(
        default=None, description="Oldest first. Default: by `time` if each file has an exact one, else by `name`."
    )
