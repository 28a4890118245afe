schema: fixed-surfrad@v1
fields:
  - name: time
    type: timestamp
    tz: UTC
    extract: {strategy: sql, expression: "CONCAT_WS(' ', year, month, day, hour, minute)"}
    format: "%Y %m %d %H %M"
    required: true
  - {name: ghi, type: "decimal(6,1)", extract: {strategy: column_index, index: 8}, null_values: [-9999.9]}
  - {name: uvb, type: "decimal(6,1)", extract: {strategy: column_index, index: 28}, null_values: [-9999.9]}
  - {name: air_temp_c, type: "decimal(6,1)", extract: {strategy: column_index, index: 38}, null_values: [-9999.9]}
