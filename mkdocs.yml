site_name: hipdnn_py
site_description: A Python graph frontend in the manner of hipDNN and cuDNN frontend, on Triton kernels
use_directory_urls: false # So that the pages also open as local files.

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Whole models: guides/compile.md
      - Graphs:
          - Building and running: guides/graphs.md
          - Sizes that change: guides/sizes.md
          - Data types: guides/types.md
          - Gradients: guides/gradients.md
          - Fusion: guides/fusion.md
          - Saving: guides/saving.md
      - Attention:
          - In PyTorch: guides/pytorch.md
          - In Transformers: guides/transformers.md
          - FlashAttention, FlexAttention: guides/flash_and_flex.md
          - In a graph: guides/attention.md
          - Different lengths: guides/sequences.md
          - Serving: guides/serving.md
          - Several GPUs: guides/multi_gpu.md
      - Other ops:
          - Pointwise, reductions, views: guides/pointwise.md
          - Matmul: guides/matmul.md
          - Mixtures of experts: guides/experts.md
          - Convolution: guides/convolution.md
          - Norms and losses: guides/norms.md
          - RoPE, gathers, pooling: guides/rearranging.md
          - Block scaling: guides/block_scaling.md
      - Kernels:
          - Seeing what runs: guides/inspecting.md
          - Tuning and pinning: guides/tuning.md
          - Batch invariance: guides/batch_invariance.md
          - Plugging in your own: guides/plugins.md
      - Help:
          - From cuDNN or hipDNN: guides/porting.md
          - Troubleshooting: guides/troubleshooting.md
          - Environment variables: guides/environment.md
  - Reference:
      - Graph and tensor: reference/graph.md
      - Ops: reference/ops.md
      - Enums, attributes, nodes: reference/attributes.md
      - Errors: reference/errors.md
      - hipdnn_py.pytorch: reference/pytorch.md
      - hipdnn_py.flash_attn: reference/flash_attn.md
      - hipdnn_py.cudnn: reference/cudnn.md
      - Plug-in API: reference/plugins.md
      - Command line: reference/command_line.md
  - Performance: performance.md
  - Internals:
      - Architecture: internals/architecture.md
      - The compile backend: internals/compiler.md
      - The Hopper attention kernel: internals/hopper_attention.md
      - Glossary: internals/glossary.md
      - Contributing: CONTRIBUTING.md
  - Changelog: CHANGELOG.md

exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks:
  - docs/site/hooks.py

theme:
  name: material
  font: false # The system's fonts, so that a page loads nothing from the network.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - toc.follow

extra_css:
  - site/extra.css

markdown_extensions:
  - tables
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site/public_api.py]
            annotations_path: source
            docstring_style: google
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 2
            line_length: 80
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
