# The data behind the shipped second stage: its teacher's, and streets that nobody has labelled.
extends: default.yaml
sources:
  - {footage: $BLT_DATA/streets/nuscenes, background: 10}
  - {footage: $BLT_DATA/streets/roadscene, background: 9}
  - {footage: $BLT_DATA/streets/rtsd, background: 9}
  - {footage: $BLT_DATA/streets/rdd, background: 8}
  - {footage: $BLT_DATA/streets/driveai, background: 3}
  - {footage: $BLT_DATA/streets/cdnet, background: 1}
