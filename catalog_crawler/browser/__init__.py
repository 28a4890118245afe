"""What is done in Chromium and needs no Scrapy. Only sources that use a browser import Playwright."""
