import re
from typing import get_args

from pydantic import TypeAdapter

from catalog_crawler.spec.auth import Auth
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.transport import Transport
from tests.support import ROOT

BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/access.md").read_text(encoding="utf-8"), re.DOTALL)
PARTS = {"auth": Auth, "transport": Transport, "secrets": Policy.model_fields["secrets"].annotation}


def test_the_examples_are_valid_and_show_every_mode():
    examples = [Document.parse("access.md", text).data for block in BLOCKS for text in block.split("---\n")]
    parts = [TypeAdapter(PARTS[key]).validate_python(value) for example in examples for key, value in example.items()]
    unshown = set(get_args(get_args(Auth)[0])) - set(map(type, parts))
    assert [model.__name__ for model in unshown] == ["Anonymous"]
