schema: xml-ecb-cubes@v1
fields:
  - {name: day, type: date, extract: {strategy: xpath, selector: "../@time"}, required: true}
  - {name: currency, type: string, required: true}
  - {name: rate, type: "decimal(14,6)", required: true}
