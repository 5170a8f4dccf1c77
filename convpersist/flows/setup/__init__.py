"""`init` and `uninstall`.

`targets` lists the reversible `edits` that a `place` needs, and a `plan` works out every file before it writes any.
"""

from convpersist.flows.setup.install import init
from convpersist.flows.setup.remove import uninstall
from convpersist.flows.setup.report import Change, Report

__all__ = ["Change", "Report", "init", "uninstall"]
