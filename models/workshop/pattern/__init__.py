"""STAG-Net, which names the gait pattern."""
