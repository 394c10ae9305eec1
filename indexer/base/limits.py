"""The stated limits on notes and queries, each well above what people really bring."""

NOTE_BYTES = 16 * 1024 * 1024
FRONTMATTER_CHARS = 256 * 1024
YAML_DEPTH = 32
YAML_VALUES = 50_000  # counted after aliases are expanded
FOLDER_DEPTH = 64
QUERY_CHARS = 10_000
DRAFT_CHARS = 100_000
