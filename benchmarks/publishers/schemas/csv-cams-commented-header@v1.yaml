schema: csv-cams-commented-header@v1
fields:
  - name: interval_start
    type: timestamp
    tz: UTC
    extract: {column: Observation period}
    regex: '^[^/]+'
    required: true
  - {name: ghi, type: "decimal(10,4)", required: true}
  - {name: alpha, type: "decimal(10,4)", null_values: [nan]}
