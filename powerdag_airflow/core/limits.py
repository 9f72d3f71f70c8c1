"""The sizes past which input is refused. docs/limits.md lists them for users."""

MIB = 1024 * 1024

FILE_BYTES = 64 * MIB
JSON_NESTING = 200  # The parser's own limit.
NODES = 200_000
WORKFLOW_NESTING = 32
CONTEXT_VALUE_CHARS = 4 * MIB
CONTEXT_CHARS = 16 * MIB
RESULT_CHARS = 4 * MIB
NESTED_NODES = 1_000_000
ITEMS = 200_000
JOBS_AT_ONCE = 4096
