"""Tables, figures, verdicts and the report, in one style for every study."""
