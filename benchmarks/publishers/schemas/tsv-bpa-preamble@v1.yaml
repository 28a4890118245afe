schema: tsv-bpa-preamble@v1
fields:
  - name: time
    type: timestamp
    tz: America/Los_Angeles
    extract: {column: "Date/Time"}
    format: "%m/%d/%Y %H:%M"
    required: true
  - {name: load_mw, type: int, unit: MW, extract: {column: Load}}
  - {name: wind_mw, type: int, unit: MW, extract: {column: Wind}}
