"""What ships with gca: the `open` prompt set, twelve scenes, provider facts and source pins."""

from pathlib import Path

FOLDER = Path(__file__).parent
