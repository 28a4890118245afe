schema: xls-miso-repeated-header@v1
fields:
  - name: interval_start
    type: timestamp
    tz: "-05:00"
    extract: {column: Market Day}
    hour_ending: HourEnding
    required: true
  - {name: forecast, type: int, unit: MWh, extract: {column: "MISO MTLF (MWh)"}, required: true}
  - {name: actual, type: "decimal(10,2)", unit: MWh, extract: {column: "MISO ActualLoad (MWh)"}, round: half_even}
