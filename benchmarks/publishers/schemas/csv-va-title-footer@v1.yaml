schema: csv-va-title-footer@v1
fields:
  - {name: state, type: string, extract: {column: State Abbreviate}, required: true}
  - {name: post_911, type: int, extract: {column: "Post-9/11GI Bill Program"}, required: true}
  - {name: total, type: int, required: true}
