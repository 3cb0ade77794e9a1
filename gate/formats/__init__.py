"""The file formats that describe suites. No format imports another."""
