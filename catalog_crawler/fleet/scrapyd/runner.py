"""The process of a Scrapyd job."""

import os
import warnings

from catalog_crawler.fleet.scrapyd import end_with_parent

if __name__ == "__main__":
    end_with_parent()
    # An entry could name it as a secret, and have it sent.
    os.environ.pop("SCRAPYD_PASSWORD", None)
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")

    from scrapy.utils.conf import init_env
    from scrapyd.config import Config
    from scrapyd.runner import main

    project = os.environ["SCRAPY_PROJECT"]
    # Scrapyd names a project's settings to its jobs, but not to the process that lists its spiders.
    if module := dict(Config().items("settings", default=[])).get(project):
        os.environ["SCRAPY_SETTINGS_MODULE"] = module
        # With that set, Scrapy would not make the workspace's own modules importable.
        init_env(project)
    main()
