# The labelled data for the default weights. docs/training.md says what each folder holds.
extends: open-labelled.yaml
sources:
  - name: Cityscapes and CityPersons
    terms: non-commercial
    labels: $BLT_DATA/citypersons/anno_train.mat
    images: $BLT_DATA/cityscapes-640
    exclude: ^(hanover|jena|zurich)_  # kept for scoring
    people: 48
    background: 36
    real_widths: false
    max_zoom: 1.4
    ignore_below: 46  # the stretch leaves them about five pixels wide
  - {name: Pascal VOC 2007, terms: unchecked,
     labels: $BLT_DATA/voc2007/Annotations, images: $BLT_DATA/voc2007/JPEGImages, include: '^00\d{3}[1-9]$', people: 12, background: 10}
  - name: INRIA Person
    terms: none stated
    labels: $BLT_DATA/inria/PICTURES_LABELS_TRAIN
    people: 5
    background: 0
  - {name: Penn-Fudan, terms: none stated,
     labels: $BLT_DATA/penn-fudan/PedMasks, images: $BLT_DATA/penn-fudan/PNGImages, masks: true, people: 2, background: 0}
  - {name: Pedestrians in hazy weather, terms: unchecked,
     labels: $BLT_DATA/hazy/PICTURES_LABELS_TRAIN, people: 5, background: 0}
  - {name: lexra/wheelchair, terms: none stated,
     labels: $BLT_DATA/wheelchair/date-20230821, people: 3, background: 0}
  - {name: Web photographs of falls, terms: none stated,
     labels: $BLT_DATA/falls/labels/train, include: ^fall, people: 3, background: 0}
  - {name: Web photographs of falls, terms: none stated,
     labels: $BLT_DATA/falls/labels/train, exclude: ^fall, people: 1, background: 0}
  - {name: KITTI, terms: non-commercial,
     labels: $BLT_DATA/kitti/Annotations, images: $BLT_DATA/kitti/images, include: '[02468]$', people: 6, background: 0}  # odd frames are for scoring
  - {name: CamVid, terms: non-commercial,
     labels: $BLT_DATA/camvid/trainannot, images: $BLT_DATA/camvid/train, masks: true, mask_classes: [9, 10], background: 3}
  - {name: CamVid, terms: non-commercial,
     labels: $BLT_DATA/camvid/testannot, images: $BLT_DATA/camvid/test, masks: true, mask_classes: [9, 10], background: 2}
  - name: MSRS
    terms: unchecked
    labels: $BLT_DATA/msrs-labels/visible/test
    images: $BLT_DATA/msrs/Visible/test
    exclude: ^01[2-9]..N  # night scenes kept for scoring
    people: 4
    background: 4
  - {name: COCO 2017, terms: non-commercial,
     labels: $BLT_DATA/coco-val/other.json, images: $BLT_DATA/coco-val/images, people: 12, background: 4}
  - {name: Pascal VOC 2012, terms: unchecked,
     labels: $BLT_DATA/voc2012/wide/Annotations, images: $BLT_DATA/voc2012/wide/JPEGImages, people: 6, background: 2}
  - {name: Pascal VOC 2012, terms: unchecked,
     labels: $BLT_DATA/voc2012/riders/Annotations, images: $BLT_DATA/voc2012/riders/JPEGImages, people: 3, background: 2}
  - {name: Pascal VOC 2012, terms: unchecked,
     labels: $BLT_DATA/voc2012/rest/Annotations, images: $BLT_DATA/voc2012/rest/JPEGImages, people: 9, background: 3}
