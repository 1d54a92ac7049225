"""Models of raw text: a classifier of documents and a tagger of words."""
