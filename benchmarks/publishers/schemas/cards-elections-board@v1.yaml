schema: cards-elections-board@v1
fields:
  - {name: title, type: string, extract: {strategy: css, selector: "h3.node-title"}, regex: '^(.*) - ', required: true}
  - {name: day, type: date, extract: {strategy: css, selector: "h3.node-title"}, regex: '.* - (.*)$', required: true}
