schema: html-pgcb-two-row-header@v1
fields:
  - name: time
    type: timestamp
    tz: Asia/Dhaka
    extract: {column: Date}
    format: "%d-%m-%Y"
    clock: Time
    required: true
  - {name: generation_mw, type: int, unit: MW, required: true}
  - {name: india_tripura_mw, type: int, unit: MW, extract: {column: India Tripura}}
  - {name: india_adani_mw, type: int, unit: MW, extract: {column: India Adani}}
