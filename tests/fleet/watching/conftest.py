import pytest

from tests.fleet.watching.support import Watch
from tests.support import Site


@pytest.fixture
def watch(space, site):
    with Site() as receiver:
        yield Watch(space, site, receiver)
