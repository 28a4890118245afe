schema: csv-nhs-utf16@v1
fields:
  - {name: org_code, type: string, extract: {column: Organisation_code}, required: true}
  - {name: classification, type: string, extract: {column: Organisation_classification}, required: true}
  - {name: all_admissions, type: int, extract: {column: All_admissions_including_place_of_safety_detentions}}
