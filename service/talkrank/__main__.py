import sys

from talkrank.cli import main

sys.exit(main())
