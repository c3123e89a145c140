"""A short run of the soak benchmark."""

from benchmarks.soak import soak


def test_a_short_soak_violates_no_invariant(monkeypatch):
    # Otherwise so small a spreadsheet is always read in full.
    monkeypatch.setattr("talkrank.sheets.read_cache.MAX_SMALL_SPREADSHEET_BYTES", 0)
    report = soak(cycles=300, seed=1)
    assert report.violations == []
    assert report.recoveries >= 5
    assert len(report.events) >= 20
    assert {"amended", "copied", "other rules", "public sheet"} <= set(report.events)
    assert {"same slot", "ballots held", "ticked after the close"} <= set(report.events)
