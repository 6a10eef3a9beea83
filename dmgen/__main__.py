"""`python -m dmgen`"""

from dmgen.cli.main import main

main()
