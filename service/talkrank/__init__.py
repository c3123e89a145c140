"""Rank an event's talks fairly, though each person saw only some of them."""

# `talkrank --help` runs this module, so it must import nothing eagerly.
lazy from talkrank.api import Ranking, rank
lazy from talkrank.errors import SetupError
lazy from talkrank.ranking.ndcg import alpha_beta_ndcg, ndcg

__all__ = ["Ranking", "SetupError", "alpha_beta_ndcg", "ndcg", "rank"]
__version__ = "0.3.0"
