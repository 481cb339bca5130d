format_version: 1
black: [12, 14, 16, 18]
links:
  - [12, 3]
  - [16, 9]
  - [14, 20]
