schema: pdf-medical-rowspan@v1
fields:
  - {name: plan_type, type: string, required: true}
  - {name: county, type: string, required: true}
  - {name: plan, type: string, extract: {column: Plan Name}, required: true}
  - {name: enrolled, type: int, extract: {column: Totals}, required: true}
