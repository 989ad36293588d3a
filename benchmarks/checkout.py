"""Importing this makes the checkout's folders the package `huiying`, with nothing installed."""

import sys
from pathlib import Path
from types import ModuleType

sys.modules["huiying"] = package = ModuleType("huiying")
package.__path__ = [str(Path(__file__).resolve().parents[1])]
