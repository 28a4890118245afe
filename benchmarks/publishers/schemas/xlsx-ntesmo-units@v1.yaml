schema: xlsx-ntesmo-units@v1
fields:
  - name: interval_start
    type: timestamp
    tz: Australia/Darwin
    extract: {column: Period Start}
    round: half_even
    required: true
  - {name: unit, type: string, required: true}
  - {name: mw, type: "decimal(8,2)", unit: MW, round: half_even}
