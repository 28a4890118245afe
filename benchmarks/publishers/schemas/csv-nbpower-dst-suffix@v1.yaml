schema: csv-nbpower-dst-suffix@v1
fields:
  - name: interval_start
    type: timestamp
    extract: {strategy: column_index, index: 0}
    format: "%Y%m%d%H%M%S"
    zones: {AD: "-03:00", AS: "-04:00"}
    required: true
  - {name: load_mw, type: int, unit: MW, extract: {strategy: column_index, index: 1}, required: true}
