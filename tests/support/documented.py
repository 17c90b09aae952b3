import re
from pathlib import Path


def read_documented_examples(page, language):
    """The fenced blocks of one language on a page of the manual."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
