schema: json-energycharts-parallel@v1
fields:
  - {name: interval_start, type: timestamp, extract: {column: unix_seconds}, format: epoch_seconds, required: true}
  - {name: price, type: "decimal(8,2)", required: true}
  - {name: unit, type: string, required: true}
