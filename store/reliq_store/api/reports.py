"""No command uses this."""

from typing import Any

Reports = Any
