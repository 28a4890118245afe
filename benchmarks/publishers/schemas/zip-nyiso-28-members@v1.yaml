schema: zip-nyiso-28-members@v1
fields:
  - name: time
    type: timestamp
    extract: {strategy: sql, expression: 'CONCAT_WS('' '', "Time Stamp", "Time Zone")'}
    format: "%m/%d/%Y %H:%M:%S"
    zones: {EST: "-05:00", EDT: "-04:00"}
    required: true
  - {name: gen_mw, type: "decimal(10,2)", unit: MW, required: true}
