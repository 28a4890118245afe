"""`python -m catalog_crawler.cli`, for where the script is not on the path."""

from catalog_crawler.cli import main

if __name__ == "__main__":
    main()
