"""Reads GPU kernels' machine code, finds its loops, and counts what they hold."""
