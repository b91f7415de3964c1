"""What every layer needs: errors, progress, safe files and compiled kernels."""
