"""The documented import path of `ReadingSettings`."""

from sievework.settings.reading import ReadingSettings

__all__ = ["ReadingSettings"]
