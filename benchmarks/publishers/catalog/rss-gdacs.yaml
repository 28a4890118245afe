name: rss-gdacs
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/rss-gdacs/gdacs-rss.xml"}
container: feed
schema_ref: rss-gdacs@v1
