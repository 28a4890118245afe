"""Published rows as a retrieval corpus: chunks, embeddings, the index and search."""
