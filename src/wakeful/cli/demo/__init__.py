"""`wakeful demo`: a server of its own, and the guide through one task on it."""
