"""The Scrapy project that collects Weibo posts and their first comments."""
