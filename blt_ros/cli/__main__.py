import sys

from blt_ros.cli import main

sys.exit(main())
