"""Size limits, each far above real use. Past one, a file is refused before it can exhaust the machine."""

REPORT_CHARACTERS = 200_000
LINE_CHARACTERS = 16 * 2**20
WHOLE_FILE_CHARACTERS = 2**30
UNPACKED_BYTES = 16 * 2**30
ARCHIVE_MEMBERS = 2_000_000
