schema: pdf-imea-harvest@v1
fields:
  - {name: week, type: date, extract: {strategy: column_index, index: 0}, locale: pt, required: true}
  - name: medio_norte_pct
    type: "decimal(5,2)"
    unit: "%"
    extract: {strategy: column_index, index: 2}
    required: true
  - name: mato_grosso_pct
    type: "decimal(5,2)"
    unit: "%"
    extract: {strategy: column_index, index: -1}
    required: true
