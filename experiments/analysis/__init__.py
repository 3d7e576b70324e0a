"""What the episodes of a run add up to, as typed figures. The words are in `reports`."""
