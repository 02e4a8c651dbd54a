site_name: pursuit-env
site_description: A benchmark of memory for reinforcement learning, with an exact belief
use_directory_urls: false # so that the built site opens from a folder
theme:
  name: material
  font: false
  features: [navigation.tabs, toc.integrate, content.code.copy]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            separate_signature: true
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            docstring_options: { warn_missing_types: false }
extra_css: [tables.css]
hooks: [scripts/manual_hooks.py]
markdown_extensions: [pymdownx.details, pymdownx.highlight, pymdownx.superfences, { toc: { permalink: true } }]
validation: { omitted_files: warn, unrecognized_links: warn, anchors: warn }
not_in_nav: /examples/**
nav:
  - Home: index.md
  - Leaderboard:
      - The profile and the suite: leaderboard.md
      - By task: leaderboard-tasks.md
  - Guide:
      - guide/game.md
      - guide/first-policy.md
      - guide/campaign.md
      - guide/memory-model.md
      - guide/profile.md
      - guide/ppo.md
      - guide/own-trainer.md
      - guide/own-planner.md
      - guide/probing.md
      - guide/cluster.md
  - Reference:
      - reference/api.md
      - Tasks:
          - reference/tasks/Pursuit-v0.md
          - reference/tasks/PursuitLarge-v0.md
          - reference/tasks/PursuitNoisy-v0.md
          - reference/tasks/PursuitMurky-v0.md
          - reference/tasks/PursuitIslands-v0.md
          - reference/tasks/PursuitEvasive-v0.md
          - reference/tasks/PursuitCampaign2-v0.md
          - reference/tasks/PursuitCampaign4-v0.md
          - reference/tasks/PursuitCampaign32-v0.md
          - reference/tasks/PursuitLoad-v0.md
          - reference/tasks/PursuitEvidence-v0.md
          - reference/tasks/PursuitSwaps-v0.md
      - reference/rules.md
      - reference/environment.md
      - reference/belief.md
      - reference/agents.md
      - reference/planners.md
      - reference/benchmark.md
      - reference/training.md
      - reference/probes.md
      - reference/sweeps.md
      - reference/play.md
      - reference/evasive.md
      - reference/fleet.md
      - reference/jax.md
      - reference/libraries.md
      - reference/related.md
      - reference/formats.md
      - reference/glossary.md
      - reference/architecture.md
  - Studies:
      - studies/profiles.md
      - studies/rewards.md
      - studies/memories.md
      - studies/thesis.md
      - studies/perceptron.md
      - studies/pegasus.md
      - studies/sand-wars.md
      - studies/speed.md
