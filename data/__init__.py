"""What ships with gca: its own scenes and prompt sets, provider facts and source pins."""

from pathlib import Path

FOLDER = Path(__file__).parent
