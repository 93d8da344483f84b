"""What only Python can read, opened for the native library."""
