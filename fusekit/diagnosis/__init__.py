"""The only place that guesses what a stack is. Each verdict goes by the user's word, then by the
files' metadata, and then by the content. The type of the samples decides nothing."""
