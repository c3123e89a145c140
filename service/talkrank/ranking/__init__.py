"""From a tally to places, odds, warnings, highlights and prizes."""
