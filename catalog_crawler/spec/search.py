"""What is indexed for search, and how."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from catalog_crawler.spec.base import Model
from catalog_crawler.spec.main_artifact import MAIN

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TEMPLATE_FIELD = re.compile(r"\{([^{}]+)\}")


class Vectorize(Model):
    """How a source is indexed."""

    text: str | None = Field(
        default=None,
        min_length=1,
        description="A template over a record, such as `{name}: {summary}`. Default: a document's sections, or else "
        "each field with its name.",
    )
    artifact: str = Field(default=MAIN, description="The output whose records are indexed.")
    chunk_size: int = Field(default=900, ge=200, le=8000, description="Characters in a chunk, at most.")
    history: bool = Field(
        default=False, description="Also keep the runs that a later one has replaced, for `--history` and `--run`."
    )


def _as_mapping(value: Any) -> Any:
    if not isinstance(value, bool | dict | None):
        raise ValueError('write true, false or a mapping, such as {text: "{name}: {summary}"}.')
    return {} if value is True else None if value is False else value


Vectorizing = Annotated[Vectorize | None, BeforeValidator(_as_mapping, json_schema_input_type=bool | Vectorize)]


class Search(Model):
    """The embedding model. After a change to it, run `catalog-crawler index --rebuild`."""

    model: str = Field(
        default=DEFAULT_MODEL,
        min_length=1,
        description="One of fastembed's names, a Hugging Face repository with an ONNX file, or a folder with the same "
        "files, written `./models/mine` (from the workspace) or `/srv/mine`.",
    )
    pooling: Literal["mean", "cls"] = Field(default="mean", description="For a model that fastembed does not list.")
    query_prefix: str = Field(default="", description="Put before each query, if the model was trained so.")
    passage_prefix: str = Field(default="", description="Put before each chunk, if the model was trained so.")
    threads: int | None = Field(default=None, ge=1, le=256, description="For embedding. Default: one per core.")
