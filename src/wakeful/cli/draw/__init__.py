"""Records as lines of text. The words are the server's; this only lays them out."""
