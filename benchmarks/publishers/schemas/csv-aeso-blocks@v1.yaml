schema: csv-aeso-blocks@v1
fields:
  - name: as_of
    type: timestamp
    tz: America/Edmonton
    extract: {strategy: title}
    regex: 'Last Update : (.*)'
    required: true
  - {name: fuel, type: string, extract: {strategy: column_index, index: 0}, required: true}
  - {name: capacity_mw, type: int, unit: MW, extract: {strategy: column_index, index: 1}, required: true}
  - {name: generation_mw, type: int, unit: MW, extract: {strategy: column_index, index: 2}, required: true}
