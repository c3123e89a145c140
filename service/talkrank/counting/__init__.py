"""The vote table, its rejection rules and the ballot review: from responses to a tally."""
