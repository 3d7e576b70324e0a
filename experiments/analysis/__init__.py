"""What a run's episodes add up to: reports, paired tests, the lesson audit and the judge."""
