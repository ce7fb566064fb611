# `make reference` runs this, with the built package on PYTHONPATH.
site_name: cuspid
docs_dir: ../docs
use_directory_urls: false
hooks: [manual.py, hooks.py]
extra_css: [reference/tables.css]
strict: true
validation: {anchors: warn, unrecognized_links: warn}
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
plugins:
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false  # The stubs say more than the extension does.
            preload_modules: [cuspid]
            extensions: [griffe_sphinx, hooks.py]
            docstring_style: null
            filters: ["!^_", "^__(call|getitem|enter|await|sub|dlpack|cuda_stream|cuda_array_interface)__$"]
            heading_level: 1
            inherited_members: true
            line_length: 100
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
