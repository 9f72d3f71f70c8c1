"""The gateway's bounds. docs/java-workers.md lists them for users."""

from powerdag_airflow.core.limits import MIB

BODY_BYTES = 64 * MIB
SMALL_BODY_BYTES = MIB
KEY_CHARS = 255
WORKERS = 10_000
ACTIVE_JOBS = 10_000
LOG_LINE_CHARS = 65_536
LOG_CHARS = 16 * MIB
LOG_PAGE_CHARS = MIB
# How long after a job's end its log is awaited at most. Airflow kills a task that outlives its end by 20 seconds.
LATE_LOG_SECONDS = 12.0
WAIT_SECONDS = 60.0
# A poll that waits holds a socket, of which a process may have only 1,024. Jobs beyond these ask now and then.
WAITING_POLLS = 400
# Less than the 300 seconds after which Airflow takes a silent task for dead, and may retry it.
UNWATCHED_SECONDS = 180

BEAT_SHIFT_SECONDS = 24 * 3600
BEAT_QUIET_SECONDS = 300

KEEP_SECONDS = 7 * 24 * 3600
# Past CROWDED_BYTES, finished jobs are forgotten sooner. Past FULL_BYTES, new jobs are refused.
CROWDED_BYTES = 1024 * MIB
CROWDED_KEEP_SECONDS = 3600
FULL_BYTES = 2048 * MIB
