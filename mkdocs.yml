# The settings of Zensical, which builds the manual for `make docs`.
site_name: mbmo
site_description: Model-based multi-objective hyperparameter tuning
use_directory_urls: false  # so that the pages also open from the disk
exclude_docs: "*.py*"

theme:
  font: false  # the site loads nothing from the network
  features: [content.code.copy, navigation.sections, navigation.footer, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - admonition
  - tables
  - pymdownx.highlight
  - pymdownx.snippets: {check_paths: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as on GitHub

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., solvers]
          options:
            # The second needs the signatures that the first gives to dataclasses.
            extensions: [dataclasses, docs/reference/cross_references.py]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!."]  # a page names the members that are meant for users
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 90
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - index.md
  - installing.md
  - getting-started.md
  - Guides:
      - tuning-a-table.md
      - training-loops.md
      - frameworks.md
      - scripts.md
      - scikit-learn.md
      - clusters.md
      - optuna.md
  - Topics:
      - spaces.md
      - running.md
      - results.md
      - report.md
      - journal.md
      - warm-start.md
      - data-files.md
      - methods.md
      - own-parts.md
  - Solvers:
      - solvers.md
      - line-search.md
      - portfolio.md
  - Reference:
      - reference/tuning.md
      - reference/spaces.md
      - reference/study.md
      - reference/results.md
      - reference/workers.md
      - reference/frameworks.md
      - reference/scikit-learn.md
      - reference/optuna.md
      - reference/methods.md
      - reference/own-parts.md
      - reference/svm.md
      - reference/descent.md
      - reference/comparisons.md
      - Command line: reference/command-line.md
  - Internals and measurements:
      - benchmarks.md
      - table-benchmarks.md
      - methods-comparison.md
      - solver-benchmarks.md
      - svm-study.md
      - line-search-comparison.md
      - architecture.md
