import sys

from evosmith.api.cli import main

sys.exit(main())
