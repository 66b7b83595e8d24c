name: napari-texture
display_name: Texture
visibility: public
categories: [Annotation, Image Processing, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-texture.segment
      title: Segment textures from strokes
      python_name: napari_texture.plugin.segment.widget:SegmentWidget
    - id: napari-texture.shapes
      title: Explore and filter shapes
      python_name: napari_texture.plugin.shapes.widget:ShapesWidget
    - id: napari-texture.sieve
      title: Sieve into granules
      python_name: napari_texture.plugin.sieve_widget:SieveWidget
    - id: napari-texture.measure
      title: Measure shapes, granules and regions
      python_name: napari_texture.plugin.measure.widget:MeasureWidget
    - id: napari-texture.histograms
      title: Plot texture histograms
      python_name: napari_texture.plugin.histograms.widget:HistogramsWidget
    - id: napari-texture.library
      title: Recognise textures with a library
      python_name: napari_texture.plugin.library.widget:LibraryWidget
    - id: napari-texture.project
      title: Review a folder of images, and report on it
      python_name: napari_texture.plugin.project.widget:ProjectWidget
    - id: napari-texture.read
      title: Open an image with its axes, channels and pixel size
      python_name: napari_texture.plugin.reader:get_reader
    - id: napari-texture.sample.micrograph
      title: Steel micrograph, generated
      python_name: napari_texture.plugin.sample_data:micrograph
    - id: napari-texture.sample.mosaic
      title: Brick, grass and gravel
      python_name: napari_texture.plugin.sample_data:mosaic
    - id: napari-texture.sample.equal_statistics
      title: Two textures with equal mean and deviation
      python_name: napari_texture.plugin.sample_data:equal_statistics
    - id: napari-texture.sample.perspective
      title: A texture in perspective
      python_name: napari_texture.plugin.sample_data:perspective
    - id: napari-texture.sample.particles
      title: Particles and fibres
      python_name: napari_texture.plugin.sample_data:particles
  readers:
    - command: napari-texture.read
      accepts_directories: true
      filename_patterns: [
        "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.ras", "*.pgm", "*.ppm", "*.webp", "*.gif",
        "*.tif", "*.tiff", "*.btf", "*.tf8", "*.stk", "*.lsm", "*.svs", "*.ndpi", "*.qptiff",
        "*.scn", "*.zarr", "*.czi", "*.nd2", "*.lif", "*.dv", "*.oib", "*.oir", "*.vsi",
        "*.ims", "*.zvi", "*.dm3", "*.dm4"
      ]
  widgets:
    - command: napari-texture.segment
      display_name: Segment
      tabify: true
    - command: napari-texture.shapes
      display_name: Shapes
      tabify: true
    - command: napari-texture.sieve
      display_name: Sieve
      tabify: true
    - command: napari-texture.measure
      display_name: Measure
      tabify: true
    - command: napari-texture.histograms
      display_name: Histograms
      tabify: true
    - command: napari-texture.library
      display_name: Library
      tabify: true
    - command: napari-texture.project
      display_name: Project
      tabify: true
  sample_data:
    - command: napari-texture.sample.micrograph
      key: micrograph
      display_name: Steel micrograph, generated
    - command: napari-texture.sample.mosaic
      key: mosaic
      display_name: Brick, grass and gravel
    - command: napari-texture.sample.equal_statistics
      key: equal_statistics
      display_name: Two textures with equal mean and deviation
    - command: napari-texture.sample.perspective
      key: perspective
      display_name: A texture in perspective
    - command: napari-texture.sample.particles
      key: particles
      display_name: Particles and fibres
  menus:
    napari/layers/segment:
      - command: napari-texture.segment
      - command: napari-texture.project
    napari/layers/filter:
      - command: napari-texture.shapes
      - command: napari-texture.sieve
    napari/layers/measure:
      - command: napari-texture.measure
      - command: napari-texture.histograms
    napari/layers/classify:
      - command: napari-texture.library
