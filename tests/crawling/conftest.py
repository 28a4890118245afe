import pytest

from tests.crawling.helpers import tracebacks


@pytest.fixture(autouse=True)
def no_traceback_is_logged(caplog):
    yield
    assert not tracebacks(caplog)
