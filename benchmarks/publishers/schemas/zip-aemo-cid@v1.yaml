schema: zip-aemo-cid@v1
fields:
  - {name: interval, type: timestamp, tz: "+10:00", extract: {column: INTERVAL_DATETIME}, required: true}
  - {name: region, type: string, extract: {column: REGIONID}, required: true}
  - {name: poe50_mw, type: int, unit: MW, extract: {column: OPERATIONAL_DEMAND_POE50}, required: true}
