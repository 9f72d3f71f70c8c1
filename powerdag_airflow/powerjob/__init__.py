"""Working with a PowerJob server that stays: running jobs on it, and moving workflows off it and back."""

DEFAULT_CONN_ID = "powerjob_default"
