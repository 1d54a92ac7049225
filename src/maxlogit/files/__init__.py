"""Readers and writers of tables, LIBSVM, event and CoNLL-U files, and the model file."""
