"""The table of file formats, and the module that reads each of them."""
