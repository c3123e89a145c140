"""The baseline: the script that an organizer would write with gspread and pandas.

As a script, it ranks the CSV file that it is given.
"""

import sys

import numpy as np
import pandas as pd


def pairwise_loop(table):
    """Return the relative rating by its definition. `table` is voters by talks, NaN if unrated."""
    scores = np.ascontiguousarray(table.T)
    rated = ~np.isnan(scores)
    talk_count = len(scores)
    mean_scores = np.zeros((talk_count, talk_count))
    for i in range(talk_count):
        for j in range(talk_count):
            rated_both = rated[i] & rated[j]
            if i != j and rated_both.any():
                mean_scores[i, j] = scores[i][rated_both].mean()
    return (mean_scores - mean_scores.T).sum(axis=1) / talk_count


def compute_ratings_on_frame(table):
    """Return the same ratings as `pairwise_loop`, computed on the DataFrame `table` itself."""
    mean_scores = pd.DataFrame(0.0, table.columns, table.columns)
    for i in table:
        for j in table:
            rated_both = table[i].notna() & table[j].notna()
            if i != j and rated_both.any():
                mean_scores.at[i, j] = table[i][rated_both].mean()
    return (mean_scores - mean_scores.T).mean(axis=1)


def rank_votes(votes):
    """Return the relative ratings of a long or wide DataFrame of `votes`, best first."""
    if "Which talk?" in votes:
        latest = votes.drop_duplicates(["Email Address", "Which talk?"], keep="last")
        table = latest.pivot(index="Email Address", columns="Which talk?", values="How was it?")
    else:
        table = votes.iloc[:, 2:].replace("", np.nan).astype(float)
    ratings = pd.Series(pairwise_loop(table.to_numpy(float)), table.columns)
    return ratings.sort_values(ascending=False)


def run_cycle(client, key):
    """Read the responses of spreadsheet `key`, write their ranking to a tab, and return it."""
    spreadsheet = client.open_by_key(key)
    ranking = rank_votes(pd.DataFrame(spreadsheet.worksheet("Form Responses 1").get_all_records()))
    board = spreadsheet.worksheet("Plain ranking")
    board.clear()
    board.update([["talk", "rating"], *map(list, ranking.items())])
    return ranking


if __name__ == "__main__":
    print(rank_votes(pd.read_csv(sys.argv[1])).to_csv())
