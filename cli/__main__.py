"""`python -m auditor.cli`"""

from .main import main

main()
