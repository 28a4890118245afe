"""Scrapy item pipelines. An item is a batch of rows; they adapt its hooks to `catalog_crawler.engine`."""
