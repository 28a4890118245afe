# One image for the scheduler and for the nodes. docs/fleet.md explains both.
FROM python:3.11-slim-bookworm

# docker build --build-arg EXTRAS=aws,postgres,browser --build-arg PACKAGES=chromium-headless-shell .
ARG EXTRAS=aws,postgres
ARG PACKAGES=""
RUN if [ -n "$PACKAGES" ]; then \
        apt-get update && apt-get install -y --no-install-recommends $PACKAGES && rm -rf /var/lib/apt/lists/*; \
    fi

COPY pyproject.toml constraints.txt README.md /src/
COPY catalog_crawler /src/catalog_crawler
COPY middlewares /src/middlewares
COPY pipelines /src/pipelines
RUN pip install --no-cache-dir -c /src/constraints.txt "/src[$EXTRAS]"

RUN useradd --create-home --uid 1000 catalog && install -d -o catalog /workspace /workspace/catalog
USER catalog
WORKDIR /workspace
COPY scrapy.cfg scrapyd.conf ./
ENV CATALOG_HOME=/workspace CATALOG_LOG_FORMAT=json

EXPOSE 8000 6800
CMD ["catalog-crawler", "serve", "--host", "0.0.0.0"]
