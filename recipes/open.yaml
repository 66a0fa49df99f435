# The data for the open weights: the labelled sources, and streets for a teacher to label.
extends: open-labelled.yaml
sources:
  - &street
    name: A2D2
    terms: CC BY-ND 4.0
    footage: $BLT_DATA/streets/a2d2
    people: 5
    background: 18
    max_zoom: 1.4  # the teacher overlooks smaller people, who would be mined as background
    ignore_below: 50  # and many of its smaller boxes are signs and drivers
  - {<<: *street, name: PandaSet, terms: CC BY 4.0; PandaSet's terms,
     footage: $BLT_DATA/streets/pandaset, people: 1, background: 8}
  - {<<: *street, name: Road Damage 2018, terms: CC BY-SA 4.0,
     footage: $BLT_DATA/streets/rdd, people: 1, background: 8}
  - {<<: *street, name: Drive.ai sample, terms: CC BY 4.0,
     footage: $BLT_DATA/streets/driveai, people: 0, background: 4}
