"""What every layer uses: the checked image, units, threads, progress, memory, safe writing."""
