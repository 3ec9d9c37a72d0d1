"""Each question's sentences, charts and tables, under the name that it has in `analyses/`."""
