version: 1
seed: 0
id_column: id
cardinality: one-to-one
review: true
fields:
- name: first_name
  columns:
  - first_name
  columns_b: []
  type: given_name
  part: whole
  missing: []
  comparator:
    method: given_names
  scale: continuous
  levels: []
  swap_with: last_name
  depends_on: []
  tells_apart: household
- name: birth_date
  columns:
  - birth_date
  columns_b: []
  type: date
  part: whole
  missing: []
  comparator:
    method: date
  scale: continuous
  levels: []
  swap_with: null
  depends_on: []
  tells_apart: household
- name: street
  columns:
  - street
  columns_b: []
  type: address
  part: whole
  missing: []
  comparator:
    method: streets
  scale: continuous
  levels: []
  swap_with: null
  depends_on: []
  tells_apart: null
- name: postcode
  columns:
  - postcode
  columns_b: []
  type: postcode
  part: whole
  missing: []
  comparator:
    method: typos
  scale: continuous
  levels: []
  swap_with: null
  depends_on:
  - street
  tells_apart: null
- name: city
  columns:
  - city
  columns_b: []
  type: place
  part: whole
  missing: []
  comparator:
    method: typos
  scale: continuous
  levels: []
  swap_with: null
  depends_on:
  - street
  - postcode
  tells_apart: null
- name: last_name
  columns:
  - last_name
  columns_b: []
  type: surname
  part: whole
  missing: []
  comparator:
    method: typos
  scale: continuous
  levels: []
  swap_with: null
  depends_on:
  - street
  - postcode
  - city
  tells_apart: null
- name: sex
  columns:
  - sex
  columns_b: []
  type: sex
  part: whole
  missing: []
  comparator:
    method: exact
  scale: continuous
  levels: []
  swap_with: null
  depends_on: []
  tells_apart: null
searching:
- method: all_pairs
pair_budget: null
model:
  method: automatic
cut:
  method: probability
  lower: 0.1
  upper: 0.9
