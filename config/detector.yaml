# The detector node's parameters, at their defaults. `blt --config` reads this file too.
# Live ones can change while the node runs.
/**:
  ros__parameters:
    # Lowest score of a detection. (0 to 1) Live.
    min_score: 0.55

    # Lowest score of a proposal. Lower misses fewer people and takes longer. 0 is the second
    # stage's own: 0.2 for the shipped ones, and 0.25 with tracking. (0 to 1) Live.
    min_proposal_score: 0.0

    # Size in pixels, along its longer side, under which a proposal is not checked. (0 to 16384)
    # Live.
    min_height: 34

    # Time for one frame. A crowded frame gives up resolution, then proposals. 0 is off. (0 to
    # 10000) Live.
    budget_ms: 0.0

    # How long a stream may only repeat its pictures. 0 is off, for simulators without noise. (0 to
    # 3600) Live.
    frozen_after_s: 2.0

    # Use the frames before: faster, fewer misses, and ids. Unless it is given, folders of pictures
    # and a Python Detector do without.
    tracking: true

    # With tracking, the longest time between two scans of a place for distant people. 0 scans all
    # of every frame. (0 to 400) Live.
    rescan_ms: 100.0

    # A picture whose black parts, such as the bonnet, are left out.
    mask: ""

    # Degrees clockwise that turn the pictures upright. Boxes stay in the source's pixels. (0, 90,
    # 180, 270)
    rotate: 0

    # A ROS camera calibration file, for positions. Empty reads `camera_info`.
    calibration: ""

    # Whether the pictures are rectified. auto takes them as raw, unless the topic's name has the
    # word rect, rectified or undistorted. (auto, raw, rectified)
    projection: "auto"

    # Metres above the ground, which places children and seated people right. 0 is unknown. (0 to
    # 100)
    camera_height: 0.0

    # Degrees that the camera looks down. 0 starts level, and with camera_height learns it from the
    # tracks. (-60 to 60)
    camera_pitch: 0.0

    # A general detector, whose classes other than people are added to the results.
    wide_model: ""

    # Which shipped pair of models runs. default is for non-commercial use, and open was trained for
    # companies to use too, but misses more people. (default, open)
    weights: "default"

    # Model that proposes people. Empty is the shipped one.
    first_stage: ""

    # Model that checks the mROIs. Empty is the shipped one.
    second_stage: ""

    # The first stage for frames that come with thermal. Empty is the shipped one.
    thermal_first_stage: ""

    # The second stage for those frames, likewise.
    thermal_second_stage: ""

    # Nine numbers, row by row, from thermal to colour pixels. Empty is a plain stretch.
    thermal_homography: ""

    # How far the stamps of a colour and a thermal frame may differ. (0 to 1000)
    thermal_tolerance_ms: 60.0

    # Family of a model whose file does not tell it. (auto, ultralytics, yolox, detr, rt-detr)
    family: "auto"

    # The model's class for people. -1 asks the file. (-1 to 100000)
    person_class: -1

    # Context around a proposal, as a share of its longer side. 0 is the model's own. (0 to 3)
    margin: 0.0

    # Size in pixels that a person's longer side is scaled to. 0 is the model's own. (0 to 4096)
    target_height: 0

    # Whether mROIs share a canvas or get a call each. auto is the model's own. (auto, canvas,
    # separate)
    packing: "auto"

    # Run the second stage alone, on the whole frame.
    full_frame: false

    # Shrink the frame to this longest side for the model that scans all of it. 0 is off. (0 to
    # 16384)
    max_side: 0

    # Where the models run. (cpu, cuda, tensorrt)
    device: "cpu"

    # auto takes OpenVINO on an x86-64 CPU, and ONNX Runtime elsewhere. (auto, openvino,
    # onnxruntime)
    runtime: "auto"

    # CPU threads. 0 is one a core, up to 4. (0 to 256)
    threads: 0

    # Names of several cameras. Each gets its topics under NAME/. Empty is one camera.
    # cameras: [front, rear]

    # Read the `thermal` topic. Remapping it, or setting a homography, does so too.
    use_thermal: false

    # The class_id of people.
    class_id: "person"

    # Also draw proposals and mROIs on the debug image. Live.
    draw_proposals: false

    # Also publish `rois` for Autoware's camera-lidar fusion.
    autoware: false

    # Configure and activate without a lifecycle manager.
    autostart: true

    # Silence, or time on one frame, that is an error. (0.1 to 3600) Live.
    quiet_after_s: 3.0

    # Age on arrival at which a frame is stale. 0 is off. (0 to 3600) Live.
    stale_after_s: 1.0
