---
dependencies:
  - firepit_defaults
