schema: gzip-pjm-json@v1
fields:
  - {name: interval_start, type: timestamp, tz: UTC, extract: {column: forecast_datetime_beginning_utc}, required: true}
  - {name: area, type: string, extract: {column: forecast_area}, required: true}
  - {name: load_mw, type: int, unit: MW, extract: {column: forecast_load_mw}, required: true}
