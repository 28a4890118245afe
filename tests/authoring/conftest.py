import subprocess

import pytest

from catalog_crawler.browser.launch import launch_options
from tests.authoring.person import Desk
from tests.portal import Portal


@pytest.fixture(scope="session")
def desk(program, tmp_path_factory):
    """A person's own browser, which listens for CDP."""
    flags = [*launch_options(program("chromium"))["args"], "--headless", "--no-sandbox", "--remote-debugging-port=0"]
    # Pages from 127.0.0.1 and from localhost get a process each, as those of two sites do.
    flags += [f"--user-data-dir={tmp_path_factory.mktemp('profile')}", "--site-per-process", "about:blank"]
    with subprocess.Popen([program("chromium"), *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            with Desk(process) as opened:
                yield opened
        finally:
            process.terminate()


@pytest.fixture
def portal():
    with Portal() as started:
        yield started
