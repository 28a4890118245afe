"""Steps reshape the stream of a run's frames. Each keeps the rows in the source's order."""

from typing import Any

from catalog_crawler.reading.scope import Scope
from catalog_crawler.reading.steps.base import Reshaper
from catalog_crawler.reading.steps.explode import ExplodeStep
from catalog_crawler.reading.steps.fill_gaps import FillGapsStep
from catalog_crawler.reading.steps.groups import AggregateStep, DedupeStep
from catalog_crawler.reading.steps.join import JoinStep
from catalog_crawler.reading.steps.pivoting import PivotStep, UnpivotStep
from catalog_crawler.reading.steps.rowwise import ComputeStep, FillDownStep, FilterStep
from catalog_crawler.spec.steps import BaseStep, Step

_STEPS: dict[str, type[Reshaper[Any]]] = {
    "filter": FilterStep,
    "compute": ComputeStep,
    "fill_down": FillDownStep,
    "unpivot": UnpivotStep,
    "pivot": PivotStep,
    "explode": ExplodeStep,
    "fill_gaps": FillGapsStep,
    "dedupe": DedupeStep,
    "aggregate": AggregateStep,
    "join": JoinStep,
}


def reshaper_for(step: Step, scope: Scope) -> Reshaper[BaseStep]:
    return _STEPS[step.kind](step, scope)
