version: 1
threshold: 0.46
weights:
  spelling: 1.0
  script: 1.0
  nickname: 1.0
  initials: 1.0
  order: 1.0
  missing: 1.0
  conflict: 1.0
aliases: []
stop_words:
- '"''><x-markup x-markup=stop >'
tuned:
  PERSON:
    offset: 8.016
    coefficients:
      built_in: -0.209
      same_gender: 0.052
      words_min: -3.551
      words_max: -3.551
