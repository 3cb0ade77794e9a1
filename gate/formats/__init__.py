"""The file formats that describe suites or hold results. No format imports another."""
