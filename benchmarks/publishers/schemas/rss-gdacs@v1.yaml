schema: rss-gdacs@v1
fields:
  - {name: guid, type: string, required: true}
  - {name: published, type: timestamp, extract: {column: pubDate}, required: true}
  - {name: is_current, type: bool, extract: {column: "gdacs:iscurrent"}, required: true}
  - name: severity
    type: "decimal(20,10)"
    extract: {strategy: xpath, selector: "gdacs:severity/@value"}
    required: true
