# The labelled data behind the open weights. The model card gives each source's terms.
sources:
  - {name: JAAD, terms: CC BY 4.0; MIT,
     labels: $BLT_DATA/jaad/train, every: 5, people: 12, background: 18}
  - {name: COCO 2017 without non-commercial pictures, terms: CC BY 4.0; CC BY 2.0; CC BY-SA 2.0; CC BY-ND 2.0; no known copyright restrictions,
     labels: $BLT_DATA/coco-val/open.json, images: $BLT_DATA/coco-val/images, people: 6, background: 2}
  - &small_coco
    name: COCO 2017's training set
    terms: COCO's labels and unsorted Flickr pictures
    labels: $BLT_DATA/coco-train/streets.json
    images: $BLT_DATA/coco-train/images
    people: 26
    background: 20
    max_zoom: 1.3  # the copies are 256 px square
    ignore_below: 20
  - {<<: *small_coco, labels: $BLT_DATA/coco-train/wide.json, people: 12, background: 3}
  - {<<: *small_coco, labels: $BLT_DATA/coco-train/people.json, people: 15, background: 3}
  - {<<: *small_coco, labels: $BLT_DATA/coco-train/empty.json, people: 0, background: 5}
