schema: cards-nemweb-listing@v1
fields:
  - {name: file, type: string, extract: {strategy: css, selector: ":scope"}, required: true}
  - name: modified
    type: timestamp
    tz: "+10:00"
    extract: {strategy: xpath, selector: "preceding-sibling::text()[1]"}
    regex: '^.* [AP]M'
    required: true
  - name: size_bytes
    type: int
    extract: {strategy: xpath, selector: "preceding-sibling::text()[1]"}
    regex: '\d+$'
    required: true
