import re
from pathlib import Path

NOTES = Path(__file__).with_name("notes.txt").read_text().splitlines()


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def best_note(question):
    return max(NOTES, key=lambda note: len(words(note) & words(question)))
