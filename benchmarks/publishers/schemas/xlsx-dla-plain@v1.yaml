schema: xlsx-dla-plain@v1
fields:
  - {name: county, type: string, required: true}
  - {name: ship_date, type: date, required: true}
  - {name: quantity, type: int, required: true}
  - {name: total_cost, type: "decimal(12,2)", round: half_even, required: true}
