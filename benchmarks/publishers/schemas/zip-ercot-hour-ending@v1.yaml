schema: zip-ercot-hour-ending@v1
fields:
  - name: interval_start
    type: timestamp
    tz: America/Chicago
    extract: {column: DeliveryDate}
    format: "%m/%d/%Y"
    hour_ending: HourEnding
    second_hour_when: "DSTFlag = 'Y'"
    required: true
  - {name: system_total_mw, type: "decimal(24,16)", unit: MW, extract: {column: SystemTotal}, required: true}
  - {name: repeated_hour, type: bool, extract: {column: DSTFlag}, required: true}
