"""Error rates on a corpus: plan, clips, trials, summary, and then tables and reports."""
