"""QuEst++ on public data. Each module prints tables of docs/quest-results.md."""
