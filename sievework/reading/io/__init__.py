"""Files, archives, encodings and the cache of converted files."""
