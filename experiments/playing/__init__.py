"""What the runner plays with: workers, envs, models, the journal, the budget and progress."""
