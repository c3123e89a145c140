"""Settings and control tabs: their declarations, their parsers and their precedence."""
