schema: csv-omie-dst-25h@v1
fields:
  - name: interval_start
    type: timestamp
    tz: Europe/Madrid
    extract: {strategy: cell, row: 1, index: 3}
    format: "%d/%m/%Y"
    interval: {number: hour, length: 1h}
    required: true
  - name: price_es
    type: "decimal(8,2)"
    unit: EUR/MWh
    extract: {match: "^Precio marginal en el sistema español"}
    required: true
  - name: price_pt
    type: "decimal(8,2)"
    unit: EUR/MWh
    extract: {match: "^Precio marginal en el sistema portugués"}
    required: true
