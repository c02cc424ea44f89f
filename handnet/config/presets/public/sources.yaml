# The public datasets, by the names under which presets list them in `sources`.
oxford:
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  split: {train_on_val: true, holdout: 0.05}
egohands:
  source:
    - https://web.archive.org/web/20200713164330id_/http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
    - http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
  attributes: [side] # whose hand it is means nothing in other scenes
webcam:
  source: https://github.com/SubhiH/HandsDataset/archive/73228cb5ba6a8d454663aa9873157862b69a1c4c.zip
  folder: images
  files: [train/*, test/*] # the folder has a second copy of each
  terms: HandsDataset, by SubhiH on GitHub. Apache-2.0, as its author states.
gloves:
  source: https://github.com/nishantpravin/glove-detection/archive/effaf623d525837b56e8bce589e5c0466e7c387e.zip
  folder: data
  terms: Gloves Annotated Dataset. Public domain, as its uploader to Roboflow, sana-ali, states.
oriented:
  source: https://github.com/ragadag621/hand-tracking-project-using-YOLOv5/archive/a7dbe15dcda2a9b1ccad4791f041dd0144b28c98.zip
  folder: HandDetect/hands.v2i.yolov8-obb
  terms: hands, by golfballtracking-project-sypem. CC BY 4.0, as that uploader to Roboflow states.
gestures:
  source: https://github.com/dwivedi1997/Hand-Gesture-YOLOv8/archive/2ffaeeddde262f1855953ab2281e71c182e7696c.zip
  files: [data.yaml, train/*/*, valid/*/*, test/*/*]
  hands: [one, two, three, four, five]
  terms: Hand Gesture Recognition, by lebanese-university-grkoz. CC BY 4.0, as that uploader to Roboflow states.
coco:
  source: https://github.com/Obmutescence/COCO-MINI/archive/644f29e7c1d2eefd9c4412d39bc5b0ee6fd0afd4.zip
  # Those that COCO's labels show to have no person, and a licence that allows any use.
  files: [000000062554.jpg, 000000099053.jpg, 000000107438.jpg, 000000121647.jpg, 000000196393.jpg,
    000000255165.jpg, 000000358083.jpg, 000000377575.jpg, 000000403353.jpg, 000000408805.jpg,
    000000475678.jpg, 000000516008.jpg, 000000525891.jpg, 000000551780.jpg, 000000553664.jpg]
  labels: {coverage: none}
  split: {train_on_val: true, holdout: 0.05}
  terms: 15 photographs from COCO (Lin et al., 2014), by their Flickr authors. CC BY 2.0, as COCO's labels state.
