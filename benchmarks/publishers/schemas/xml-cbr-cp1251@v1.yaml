schema: xml-cbr-cp1251@v1
fields:
  - {name: day, type: date, extract: {strategy: xpath, selector: "../@Date"}, required: true}
  - {name: num_code, type: string, required: true}
  - {name: name, type: string, required: true}
  - {name: nominal, type: int, required: true}
  - {name: value, type: "decimal(10,4)", required: true}
