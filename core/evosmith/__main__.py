import sys

from evosmith.cli import main

sys.exit(main())
