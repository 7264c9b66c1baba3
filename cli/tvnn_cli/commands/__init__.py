"""One module for each command, which `main.py` lists. Each keeps heavy imports inside."""
