"""The Scrapy project: settings, the spider, discovery, the HTTP transport and rate budgets."""
