import sys

from powerdag_airflow.cli import main

sys.exit(main())
