"""When a source is due."""

from typing import Annotated

from pydantic import StringConstraints

Schedule = Annotated[str, StringConstraints(min_length=1)]
