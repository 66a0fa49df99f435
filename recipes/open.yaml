# For distilling open weights: the labelled data, and streets for a teacher to look at.
extends: open-labelled.yaml
sources:
  - {name: A2D2, terms: CC BY-ND 4.0,
     footage: $BLT_DATA/streets/a2d2, background: 18}
  - {name: PandaSet, terms: CC BY 4.0; PandaSet's terms,
     footage: $BLT_DATA/streets/pandaset, background: 8}
  - {name: Road Damage 2018, terms: CC BY-SA 4.0,
     footage: $BLT_DATA/streets/rdd, background: 8}
  - {name: Drive.ai sample, terms: CC BY 4.0,
     footage: $BLT_DATA/streets/driveai, background: 4}
