site_name: napari-texture
site_description: Segment, measure and recognise textures in micrographs
strict: true
use_directory_urls: false  # so that the site also opens from a folder, without a server
site_dir: build/site
exclude_docs: "*.py"

# The build fails on a page of docs/ that is not listed here, and names it.
nav:
  - index.md
  - tutorial.md
  - widgets.md
  - segment-widget.md
  - measure-widget.md
  - library-widget.md
  - shapes-widget.md
  - sieve-widget.md
  - histograms-widget.md
  - files.md
  - command-line.md
  - large-data.md
  - segmentation.md
  - measurements.md
  - morphology.md
  - library.md
  - recognition.md
  - recognition-methods.md
  - library-format.md
  - figures.md
  - api.md
  - API reference:
      - napari_texture: reference/napari_texture.md
      - samples: reference/samples.md
      - io: reference/io.md
      - recognition: reference/recognition.md
      - library: reference/library.md
      - segmentation: reference/segmentation.md
      - measurement: reference/measurement.md
      - batch: reference/batch.md
  - architecture.md
  - publishing.md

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
