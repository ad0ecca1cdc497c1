"""What every layer needs: errors, safe files, tolerant reading, the cache and progress."""
