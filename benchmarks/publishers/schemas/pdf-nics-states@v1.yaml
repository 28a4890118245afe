schema: pdf-nics-states@v1
fields:
  - {name: state, type: string, extract: {strategy: column_index, index: 0}, required: true}
  - {name: permit, type: int, extract: {strategy: column_index, index: 1}, required: true}
  - {name: total, type: int, extract: {strategy: column_index, index: -1}, required: true}
