site_name: napari-texture
site_description: Segment, measure and recognise textures in micrographs
strict: true
use_directory_urls: false  # so that the site also opens from a folder, without a server
site_dir: build/site
exclude_docs: "*.py"

# The build fails on a page of docs/ that is not listed here, and names it.
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Tasks:
      - Open images: widgets.md
      - Segment: segment-widget.md
      - Find a texture or defects: finding.md
      - Measure: measure-widget.md
      - Review a folder: projects.md
      - Verify fractions: point-checks.md
      - Recognise textures: library.md
      - Compare textures: histograms-widget.md
      - Select and filter shapes: shapes-widget.md
      - Sort detail by size: sieve-widget.md
      - Use the command line: command-line.md
      - Work with large images: large-data.md
  - Methods:
      - Segmentation: segmentation.md
      - Similar textures and defects: detection.md
      - Measurements: measurements.md
      - Objects, grains and spacings: objects.md
      - Recognition: recognition.md
      - Tree of shapes and sieve: morphology.md
      - Accuracy and speed: figures.md
  - Files:
      - Image formats: files.md
      - Library format: library-format.md
      - Project format: project-format.md
  - Python:
      - Overview: api.md
      - napari_texture: reference/napari_texture.md
      - samples: reference/samples.md
      - io: reference/io.md
      - recognition: reference/recognition.md
      - library: reference/library.md
      - segmentation: reference/segmentation.md
      - measurement: reference/measurement.md
      - detection: reference/detection.md
      - batch: reference/batch.md
      - project: reference/project.md
      - plugin: reference/plugin.md
  - Contributing:
      - Architecture: architecture.md
      - Checks and releases: contributing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # no request leaves the reader's machine
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [tools/stub_exports.py]
            filters: public
            heading_level: 1
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
