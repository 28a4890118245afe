"""A JMESPath query on records, which remembers the record that each result was made from."""

from typing import Any

import jmespath
from jmespath.visitor import TreeInterpreter

from catalog_crawler.engine.hooks import Traced
from catalog_crawler.spec.errors import Held, quoted, suggest


class _Tracing(TreeInterpreter):  # type: ignore[misc]
    """An object that the query makes has the origin of the value that it was looking at."""

    def __init__(self) -> None:
        super().__init__()
        # The object is kept too, so that no other can get its id.
        self.origins: dict[int, tuple[int, Any]] = {}

    def note(self, value: Any, origin: int) -> None:
        if isinstance(value, list | dict) and id(value) not in self.origins:
            self.origins[id(value)] = origin, value
            for item in value.values() if isinstance(value, dict) else value:
                self.note(item, origin)

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        result = super().visit(node, *args, **kwargs)
        if isinstance(result, dict) and (known := self.origins.get(id(args[0]))):
            self.note(result, known[0])
        return result


def queried(query: str, records: list[Traced], fields: list[str]) -> list[Traced]:
    interpreter = _Tracing()
    for origin, record in records:
        interpreter.note(record, origin)
    try:
        result = interpreter.visit(jmespath.compile(query).parsed, [record for _, record in records])
    except (ValueError, TypeError, ArithmeticError) as error:
        raise Held(f"The query failed: {quoted(error, most=240)}. Correct it; a value may be null.") from None
    result = [result] if isinstance(result, dict) else result
    if not isinstance(result, list) or not all(isinstance(record, dict) for record in result):
        raise Held(f"The query gives {quoted(result)}, not records. Write it like [?price > `10`].")
    if stray := next((key for record in result for key in record if key not in fields), None):
        raise Held(f"The query gives the key {quoted(stray)}, which is not a field. {suggest(stray, fields)}")
    # What is made of all records, such as a total, leads to the first.
    return [(interpreter.origins.get(id(record), records[0])[0], record) for record in result]
