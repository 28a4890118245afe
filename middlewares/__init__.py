"""Scrapy downloader middlewares. They adapt its hooks to the logic in `catalog_crawler.crawling`."""
