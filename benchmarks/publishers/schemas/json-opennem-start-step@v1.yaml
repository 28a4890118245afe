schema: json-opennem-start-step@v1
fields:
  - name: time
    type: timestamp
    extract: {column: "history.start"}
    interval: {number: index, first: 0, length_column: history.interval}
    required: true
  - {name: series, type: string, extract: {column: id}, required: true}
  - {name: mw, type: "decimal(14,6)", unit: MW, extract: {column: "history.data"}}
